from concurrent.futures import ThreadPoolExecutor

from graphmanifold._runtime.fork import ForkGuard, fork_safe_lock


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
