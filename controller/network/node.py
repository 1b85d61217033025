"""A controller with mail. What it hears is among a tick's inputs, so a recording replays as ever."""

from trundle.controller.core import Controller, Inputs, Outputs
from trundle.controller.gate import Limits
from trundle.controller.job import Progress, Senses
from trundle.controller.network.agent import Agent
from trundle.controller.network.dispatcher import Dispatcher
from trundle.controller.network.messages import decode, encode
from trundle.controller.states import State

CUT_OFF = "This node does not hear the robot's, so the robot may still be moving. Send the order there."


class Node(Controller):
    """The robot's node has no camera, and an agent has no robot. An agent runs while it holds the lease."""

    job: Agent | Dispatcher

    def __init__(self, job: Agent | Dispatcher, limits: Limits) -> None:
        is_agent = isinstance(job, Agent)
        super().__init__(job, limits, has_camera=is_agent, has_robot=not is_agent)

    @property
    def stopped(self) -> bool:
        return self.job.robot_stopped if isinstance(self.job, Agent) else super().stopped

    def tick(self, inputs: Inputs) -> Outputs:
        heard = self.job.hear([message for data in inputs.mail if (message := decode(data))], inputs.now_s)
        outputs = super().tick(inputs._replace(orders=[*inputs.orders, *heard]) if heard else inputs)
        letters = self.job.speak(
            inputs.orders, able=self.state in (State.IDLE, State.RUNNING), stopped=self.stopped
        )
        mail = [(address, encode(message)) for address, message in letters]
        cut_off = isinstance(self.job, Agent) and not self.job.connected
        refusals = [
            CUT_OFF if cut_off and order.verb in ("stop", "pause") else refusal
            for order, refusal in zip(inputs.orders, outputs.refusals, strict=False)
        ]
        return Outputs(outputs.drive, outputs.progress, refusals, mail, heard)

    def _work(self, senses: Senses) -> Progress:
        job = self.job
        if not isinstance(job, Agent):
            return super()._work(senses)
        if self.state is State.PAUSED:  # it is the robot that pauses
            self._machine.fire("stop")
        if self.state is State.IDLE and job.granted and not job.halting:
            self.failure = None
            self._machine.fire("start")
        progress, arrival = super()._work(senses), job.sharing.take_arrival()
        if job.unsaved or arrival:
            progress, job.unsaved = progress._replace(save=True, install=arrival), False
        return progress
