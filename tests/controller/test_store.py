"""The flash image and the policy format."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.controller.memory_flash import MemoryFlash, PowerCut
from trundle.controller.store import envelope, slots
from trundle.controller.store.image import Image, new_image
from trundle.controller.store.policy import MAGIC, Policy, decode_policy, encode_policy
from trundle.hal.errors import BadInput

FACTORY = 99


def policy(mark, job="navigate"):
    """A policy of three erase blocks, known by the number that fills its table."""
    sections = {"table": np.full((300, 4), mark, np.float32), "visits": np.zeros((300, 4), np.uint32)}
    return Policy(job, "default", "layout", {}, {}, mark, sections)


def holding(flash):
    """After a reboot: the marks of the policy in use and of the fallback, the trial, and the site data."""
    image = Image(MemoryFlash(flash.contents))
    directory, active = image.directory, image.policy()
    assert (active.table == active.updates).all()
    return (
        active.updates,
        directory.fallback and image.policy(directory.fallback).updates,
        directory.active.trial,
        directory.site,
    )


def save(image, mark):
    image.save(image.directory.active.lineage, policy(mark), {"saved": mark})


def judge(image, progress, failures):
    image.judge(image.directory.active.lineage, progress, failures, lambda: policy(FACTORY))


CHANGES = {
    "save": lambda image: save(image, 50),
    "flash": lambda image: image.install(policy(51)),
    "roll back": Image.roll_back,
    "revert": lambda image: judge(image, 0.0, 2),
    "confirm": lambda image: judge(image, 1.0, 0),
}


@pytest.fixture(autouse=True, scope="module")
def small_slots():
    """Copying 8 MB for every cut would take minutes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slots, "SLOT_BYTES", 4 * 4096)
        patch.setattr(slots, "IMAGE_BYTES", 16 * 4096)
        patch.setattr("trundle.controller.store.image.IMAGE_BYTES", 16 * 4096)
        yield patch


@pytest.fixture
def flash():
    """Policy 1 has learned to be 3; then 10 was flashed, and has learned to be 12. Every slot is used."""
    flash = MemoryFlash(b"".join(new_image(policy(1), on_trial=False)))
    image = Image(flash)
    save(image, 2), save(image, 3), image.install(policy(10)), save(image, 11), save(image, 12)
    assert holding(flash) == (12, 3, slots.Trial(), {"saved": 12})
    return flash


@pytest.mark.parametrize("torn_share", [0.0, 0.001, 0.004, 0.5, 0.999, 1.0])
@pytest.mark.parametrize("name", CHANGES)
def test_a_power_cut_at_every_erase_and_write_leaves_the_old_or_the_new(flash, name, torn_share):
    whole = MemoryFlash(flash.contents)
    CHANGES[name](Image(whole))
    old, new, outcomes = holding(flash), holding(whole), []
    assert old != new
    for cut in range(whole.operations):
        torn = MemoryFlash(flash.contents, cut, torn_share)
        with pytest.raises(PowerCut):
            CHANGES[name](Image(torn))
        outcomes.append(holding(torn))
        rebooted = MemoryFlash(torn.contents)
        save(Image(rebooted), 77)
        assert holding(rebooted)[0] == 77
    assert all(outcome in (old, new) for outcome in outcomes)
    assert (outcomes[0], outcomes[-1]) == (old, new)


@given(
    st.lists(
        st.tuples(st.sampled_from(list(CHANGES)), st.none() | st.integers(0, 6), st.floats(0, 1)), max_size=14
    )
)
def test_any_order_of_changes_and_cuts_leaves_the_old_or_the_new(steps):
    flash = MemoryFlash(b"".join(new_image(policy(1), on_trial=True)))
    for name, cut, torn_share in steps:
        old, whole, flash = (
            holding(flash),
            MemoryFlash(flash.contents),
            MemoryFlash(flash.contents, cut, torn_share),
        )
        try:
            CHANGES[name](Image(whole))
            CHANGES[name](Image(flash))
        except (PowerCut, BadInput):
            assert holding(flash) in (old, holding(whole))
        else:
            assert holding(flash) == holding(whole)


def test_learning_never_overwrites_the_fallback(flash):
    image = Image(flash)
    for mark in range(20, 40):
        save(image, mark)
    assert holding(flash)[:2] == (39, 3)


def test_five_arrivals_confirm_a_trial_and_then_failures_no_longer_revert(flash):
    image = Image(flash)
    judge(image, 0.0, 1)
    for _ in range(5):
        assert holding(flash)[2] is not None
        judge(image, 1 / 5, 0)
    judge(image, 0.0, 2)
    assert holding(flash)[:3] == (12, 3, None)


def test_two_failures_revert_across_reboots_and_keep_the_site(flash):
    judge(Image(flash), 0.0, 1)
    assert holding(flash)[0] == 12
    judge(Image(flash), 0.0, 1)
    assert holding(flash) == (3, 3, None, {"saved": 12})


def test_a_failed_first_policy_reverts_to_the_factory_one():
    flash = MemoryFlash(b"".join(new_image(policy(1), on_trial=True)))
    judge(Image(flash), 0.0, 2)
    assert holding(flash)[:3] == (FACTORY, None, None)


def test_flashing_over_a_trial_keeps_the_proven_fallback_and_the_site(flash):
    Image(flash).install(policy(20))
    assert holding(flash) == (20, 3, slots.Trial(), {"saved": 12})


def test_rolling_back_twice_undoes_it(flash):
    before = holding(flash)
    Image(flash).roll_back()
    assert holding(flash) == (3, 12, None, {"saved": 12})
    Image(flash).roll_back()
    assert holding(flash) == before


def test_a_save_that_comes_after_a_flash_goes_to_the_fallback():
    flash = MemoryFlash(b"".join(new_image(policy(1), on_trial=False)))
    running = Image(flash).directory.active.lineage
    Image(flash).install(policy(10))
    for mark in range(2, 8):
        Image(flash).save(running, policy(mark), {})
    assert holding(flash)[:2] == (10, 7)


def test_a_damaged_slot_is_reported_and_the_save_before_it_is_used(flash):
    newest = slots.scan(flash)[0][0].position
    flash.contents[newest * slots.SLOT_BYTES + 3000] ^= 1
    assert (Image(flash).broken_slots, holding(flash)[0]) == ([newest], 11)


def test_a_write_that_does_not_read_back_is_an_error(flash):
    flash.program = lambda offset, data: None
    with pytest.raises(OSError, match="read back"):
        save(Image(flash), 50)
    assert holding(flash)[0] == 12


def test_a_table_that_is_not_finite_is_never_saved(flash):
    before = bytes(flash.contents)
    broken = dataclasses.replace(
        policy(1), sections=policy(1).sections | {"table": np.full((2, 2), np.nan, np.float32)}
    )
    with pytest.raises(BadInput, match="not finite"):
        Image(flash).save(Image(flash).directory.active.lineage, broken, {})
    assert flash.contents == before


@given(st.data())
def test_any_cut_or_flipped_bit_in_a_policy_is_noticed(data):
    sealed = bytearray(encode_policy(policy(1)))
    at = data.draw(st.integers(0, len(sealed) - 1))
    with pytest.raises(BadInput):
        decode_policy(bytes(sealed[:at]))
    sealed[at] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(BadInput):
        decode_policy(bytes(sealed))


def test_a_later_format_is_refused_by_name():
    with pytest.raises(BadInput, match="Upgrade Trundle"):
        decode_policy(envelope.seal(MAGIC, 2, b"{}", b""))


def test_after_a_revert_there_is_nothing_to_roll_back_to(flash):
    judge(Image(flash), 0.0, 2)
    save(Image(flash), 4)
    with pytest.raises(BadInput, match="no earlier policy"):
        Image(flash).roll_back()
