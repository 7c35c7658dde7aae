import threading
from contextlib import contextmanager

from ..support.a2ui import data


def until(page, probe):
    """Like `eventually`, but keeps Playwright's events flowing."""
    for _ in range(250):
        if result := probe():
            return result
        page.wait_for_timeout(20)
    raise AssertionError("it never happened")


def hold_next_post(page):
    """Stops the page's next post on its way. Returns a function that waits for its route."""
    held = []
    page.route(page.url, lambda route: held.append(route), times=1)
    return lambda: until(page, lambda: held)[0]


def wait_for_answers(page):
    page.wait_for_function("() => !document.querySelector('[aria-busy]')")


def contexts(page, session, count):
    """The contexts of a session's actions, once there are exactly `count`."""
    until(page, lambda: len(session.actions()) >= count)
    wait_for_answers(page)
    actions = session.actions()
    assert len(actions) == count
    return [action["context"] for action in actions]


@contextmanager
def ticking(session, update=lambda n: data("/tick", n)):
    """An agent that updates the surface 20 times a second."""
    stop = threading.Event()

    def tick():
        for n in range(2000):
            if stop.wait(0.05):
                return
            session.send(update(n))

    thread = threading.Thread(target=tick)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
