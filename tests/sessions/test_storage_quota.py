"""All that a tenant's sessions store is held to its quota `storageBytes`."""

import random
from functools import partial

import pytest

from ..support import costly, random_sessions
from ..support.a2ui import bind, button, component, create, data, delete, field, screen
from ..support.local import Local
from ..support.programs import SECRET_KEY, Redis
from ..support.server import running

QUOTA = 2_000_000


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def either(request, server, tmp_path_factory):
    if request.param == "sqlite":
        yield server
        return
    folder = tmp_path_factory.mktemp("redis")
    with Redis(folder) as store, running(folder, store=store.url, secret_key=SECRET_KEY) as shared:
        yield shared


@pytest.fixture
def tenant(either):
    return either.tenant(quotas={"storageBytes": QUOTA})


def type_in(session, text):
    name = f"a:{session.page().field()}"
    return session.post({f"was:{name}": "", name: text})


def test_presses_fill_the_quota_and_deleting_a_session_frees_it(either, tenant):
    large, small = tenant.open(costly.large_data_model()), tenant.open(screen(button("go")))
    answers = [large.post({"press": large.page().button("go")}) for _ in range(5)]
    assert 1 < len(large.actions()) <= QUOTA // 532_000
    assert "storageBytes" in answers[-1].text
    assert "storageBytes" in small.post({"press": small.page().button("go")}).text
    assert "'storageBytes'" in small.send(data("/v", 1))["errors"][0]["error"]["message"]
    assert "'storageBytes'" in tenant.http.post("/api/sessions").text
    assert either.open(create()).report["accepted"] == 1

    tenant.http.delete(large.path).raise_for_status()
    assert small.send(data("/v", 1))["accepted"] == 1


def test_a_full_tenant_can_still_be_read_and_delete_surfaces(tenant):
    session = tenant.open(screen(field("f", "/f")), data("/v", "x" * (QUOTA + 100_000)))
    assert session.send(data("/w", 1))["accepted"] == 0
    assert type_in(session, "kept").status_code == 204
    assert session.page().one("[type=text]").attributes["value"] == "kept"
    assert session.send(delete())["accepted"] == 1


def test_a_post_with_a_key_leaves_nothing_in_a_full_tenant_and_can_be_sent_again(tenant):
    session, full = tenant.open(create()), tenant.open(create(), data("/v", "x" * 2 * QUOTA))
    post = partial(tenant.http.post, f"{session.path}/messages", headers={"Idempotency-Key": "k"})
    refused = post(json=data("/v", 1))
    assert refused.status_code == 429
    assert "'storageBytes'" in refused.text
    tenant.http.delete(full.path).raise_for_status()
    assert post(json=data("/v", 1)).json()["accepted"] == 1


def test_what_is_written_over_is_not_counted_for_good(tenant):
    session = tenant.open(create())
    for number in range(60):
        assert session.send(data("/v", f"{number}{'x' * 100_000}"))["accepted"] == 1


def test_drafts_and_files_each_have_a_quota_that_the_agent_does_not_feel(tenant):
    upload = component("file", "FileUpload", label="File", value=bind("/file"))
    form = screen(field("f", "/f"), upload, catalog="data")
    session = tenant.open(form)
    session.post_file("a.txt", b"a" * (QUOTA + 100_000)).raise_for_status()
    assert "storageBytes" in session.post_file("b.txt", b"b").text
    type_in(session, "x" * 150_000).raise_for_status()
    answers = [type_in(tenant.open(form), "x" * 150_000) for _ in range(16)]
    assert answers[0].status_code == 204
    assert "storageBytes" in answers[-1].text
    assert type_in(tenant.open(form), "short").status_code == 204
    assert type_in(session, "x" * 100_000).status_code == 204
    assert session.send(data("/v", 1))["accepted"] == 1


@pytest.mark.parametrize("seed", range(5))
def test_what_counts_against_the_agent_does_not_depend_on_drafts(seed):
    def sizes(typed):
        rng, local, seen = random.Random(seed), Local(screen(field("f", "/f"), surface="form")), []
        for _ in range(30):
            local.send(random_sessions.message(rng), data("/v", "x" * 9000, "form"))
            local.session.compact()
            if typed:
                local.type(typed)
                local.session.compact()
            seen.append(local.session.stored_bytes["sent"])
        return seen

    assert sizes("") == sizes("x" * 30_000)


def test_a_session_that_is_loaded_again_counts_the_same(server):
    session = server.open(screen(field("f", "/f"), button("go", {"f": bind("/f")})))
    name = f"a:{session.page().field()}"
    session.post({f"was:{name}": "", name: "typed", "press": session.page().button("go")})
    cache = server.services.sessions._repository.cache
    live = cache[session.id].session
    cache[session.id].is_suspect = True
    session.page()
    assert cache[session.id].session is not live
    assert cache[session.id].session.stored_bytes == live.stored_bytes
