import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from trundle.controller.missions.network.leases import LEASE_S, ROUND_TRIP_S, Leases
from trundle.controller.missions.network.messages import MAX_SMALL_BYTES, Hello, Lease, Steer, decode, encode

RUN = 7


def steer(lease, sequence, echo_s=0.0, run=RUN):
    return Steer(lease, run, echo_s, sequence, task=1, speed_m_s=0.4)


def held_by(agent):
    leases = Leases(RUN)
    leases.offer_to(agent, 0.0)
    assert leases.admit(steer(leases.offer, 1), 0.0)
    return leases


def test_late_duplicate_and_foreign_commands_are_dropped():
    leases = held_by("a")
    lease = leases.lease
    assert not leases.admit(steer(lease, 1), 0.1)
    assert not leases.admit(steer(lease, 2, echo_s=0.1 - ROUND_TRIP_S - 0.01), 0.1)
    assert not leases.admit(steer(lease, 2, run=RUN + 1), 0.1)
    assert not leases.admit(steer(Lease(lease.number, "b"), 2), 0.1)
    assert leases.admit(steer(lease, 2), 0.1)


def test_a_lapsed_lease_is_never_revived():
    leases = held_by("a")
    assert not leases.admit(steer(leases.lease, 2, echo_s=LEASE_S), LEASE_S + 0.01)
    assert leases.lease is None


def test_the_holder_drives_on_until_the_heirs_first_command():
    leases = held_by("a")
    old = leases.lease
    leases.offer_to("b", 0.0)
    assert leases.admit(steer(old, 2), 0.1)
    assert leases.admit(steer(leases.offer, 1), 0.1)
    assert not leases.admit(steer(old, 3), 0.1)


EVENTS = st.tuples(
    st.sampled_from("ab"), st.integers(0, 5), st.integers(0, 9), st.sampled_from([0, 0.05, 0.3])
)


@settings(max_examples=300)
@given(st.lists(EVENTS, max_size=40))
def test_in_any_order_each_number_has_one_agent_and_numbers_only_rise(events):
    leases, now_s, obeyed = Leases(RUN), 0.0, []
    for agent, number, sequence, elapsed_s in events:
        now_s += elapsed_s
        if number == 0:
            leases.offer_to(agent, now_s)
        elif leases.admit(steer(Lease(number, agent), sequence, now_s), now_s):
            obeyed.append((number, sequence, agent))
    assert [it[:2] for it in obeyed] == sorted({it[:2] for it in obeyed})
    assert len({(number, agent) for number, _, agent in obeyed}) == len({it[0] for it in obeyed})


def test_messages_are_validated_and_bounded():
    good = steer(Lease(1, "a"), 1)
    assert decode(encode(good)) == good
    for bad in (
        encode(good).replace(b"0.4", b"1e99"),
        encode(good).replace(b'"a"', b'"../a"'),
        encode(msgspec.structs.replace(good, trim=(9, 1, 0.0, False))),
        encode(Hello("a", {door: {} for door in range(33)})),
        encode(good) + b" " * MAX_SMALL_BYTES,
        encode(good)[:-1],
        b'{"type":"Hello","agent":"a","doors":{},"scene":' + b"[" * 9000,
    ):
        assert decode(bad) is None


@given(st.binary(max_size=200))
def test_any_bytes_decode_to_nothing(data):
    assert decode(data) is None
