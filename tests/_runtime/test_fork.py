import threading
from concurrent.futures import ThreadPoolExecutor

from graphmanifold._runtime.fork import ForkGuard, cached_property, fork_safe_lock


def test_a_guard_tells_the_child_from_the_parent(holds_in_a_fork):
    guard = ForkGuard()
    assert holds_in_a_fork(lambda: guard.is_forked and not ForkGuard().is_forked)
    assert not guard.is_forked


def test_the_lock_of_another_thread_is_free_in_the_child_only(held_by_another_thread, holds_in_a_fork):
    lock = fork_safe_lock()
    with held_by_another_thread(lambda: lock):
        assert holds_in_a_fork(lambda: lock.acquire(blocking=False))
        assert not lock.acquire(blocking=False)


def test_the_thread_that_forks_keeps_its_lock(holds_in_a_fork):
    lock = fork_safe_lock()

    def is_still_mine():
        is_free = ThreadPoolExecutor(1).submit(lock.acquire, blocking=False).result()
        lock.release()
        return not is_free

    with lock:
        assert holds_in_a_fork(is_still_mine)


def test_a_child_can_compute_a_property_that_another_thread_was_computing(holds_in_a_fork):
    parent = ForkGuard()
    has_started = threading.Event()
    may_finish = threading.Event()

    class Slow:
        @cached_property
        def value(self):
            if not parent.is_forked:
                has_started.set()
                may_finish.wait(90)
            return 7

    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: Slow().value)
        has_started.wait(60)
        works = holds_in_a_fork(lambda: Slow().value == 7)
        may_finish.set()
    assert works
