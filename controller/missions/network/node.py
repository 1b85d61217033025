"""A controller with mail. What it hears is among a tick's inputs, so a recording replays as ever."""

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller, Inputs, Outputs
from trundle.controller.core.mission import Progress, Senses
from trundle.controller.core.orders import HALTS
from trundle.controller.core.states import State
from trundle.controller.missions.network.agent import Agent
from trundle.controller.missions.network.dispatcher import Dispatcher
from trundle.controller.missions.network.messages import decode, encode

CUT_OFF = "This node does not hear the robot's, so the robot may still be moving. Send the order there."


class Node(Controller):
    """The robot's node has no camera, and an agent has no robot. An agent runs while it holds the lease."""

    mission: Agent | Dispatcher

    def __init__(self, mission: Agent | Dispatcher, limits: Limits) -> None:
        is_agent = isinstance(mission, Agent)
        super().__init__(mission, limits, has_camera=is_agent, has_robot=not is_agent)

    @property
    def stopped(self) -> bool:
        return self.mission.robot_stopped if isinstance(self.mission, Agent) else super().stopped

    def tick(self, inputs: Inputs) -> Outputs:
        heard = self.mission.hear(
            [message for data in inputs.mail if (message := decode(data))], inputs.now_s
        )
        outputs = super().tick(inputs._replace(orders=[*inputs.orders, *heard]) if heard else inputs)
        letters = self.mission.speak(
            inputs.orders, able=self.state in (State.IDLE, State.RUNNING), stopped=self.stopped
        )
        mail = [(address, encode(message)) for address, message in letters]
        cut_off = isinstance(self.mission, Agent) and not self.mission.connected
        refusals = [
            CUT_OFF if cut_off and isinstance(order, HALTS) else refusal
            for order, refusal in zip(inputs.orders, outputs.refusals, strict=False)
        ]
        return outputs._replace(refusals=refusals, work=outputs.work[: len(refusals)], mail=mail, heard=heard)

    def _work(self, senses: Senses) -> Progress:
        mission = self.mission
        if not isinstance(mission, Agent):
            return super()._work(senses)
        if self.state is State.PAUSED:  # it is the robot that pauses
            self._machine.fire("stop")
        if self.state is State.IDLE and mission.granted and not mission.halting:
            self._note_failure(None)
            self._machine.fire("start")
        progress, arrival = super()._work(senses), mission.sharing.take_arrival()
        if mission.unsaved or arrival:
            progress, mission.unsaved = progress._replace(save=True, install=arrival), False
        return progress
