"""A plain model at any OpenAI-compatible endpoint, prompted with the tenant's catalogs."""

import asyncio
from typing import Any

import httpx2
import openai

from ..exceptions import AgentFailed
from ..protocol.decoding import SurrogatePairs
from ..protocol.framer import Prose
from ..protocol.readers import Splitter
from ..protocol.values import to_text
from ..tenants.settings import AgentSettings
from .http import TIMEOUT, UNCOMPRESSED, limit_answer, without_query
from .streaming import PartialComponents, SizeBudget
from .turn import Agent, Turn

_MESSAGES_SENT = 60
_CUT_SHORT = ("length", "content_filter")
_HOW_TO_ANSWER = """
# Your answer

Write any words for the user as Markdown. Put A2UI messages between <a2ui-json> and </a2ui-json>,
one to a line. Use a surface when it serves the user better than words.
"""


async def connect(settings: AgentSettings, http: httpx2.AsyncClient) -> Agent:
    # The SDK imports its parts on first use, which should not be on the event loop.
    return await asyncio.to_thread(ModelAgent, settings, http)


class ModelAgent:
    def __init__(self, settings: AgentSettings, http: httpx2.AsyncClient) -> None:
        self._settings = settings
        self._client = openai.AsyncOpenAI(
            base_url=without_query(str(settings.url)).rstrip("/").removesuffix("/chat/completions"),
            default_query=dict(settings.url.query_params()),
            # Never empty, or the library would send the operator's OPENAI_API_KEY to this URL.
            api_key=settings.api_key or "none",
            default_headers={**UNCOMPRESSED, **settings.headers},
            http_client=http,
            timeout=TIMEOUT,
            max_retries=0,
        )
        self._completions = self._client.chat.completions
        self._model = settings.model

    async def __call__(self, turn: Turn) -> None:
        said = turn.describe() + (f"\n{to_text(turn.metadata)}" if turn.metadata else "")
        history = [*await turn.load_history(last=_MESSAGES_SENT), {"role": "user", "content": said}]
        await turn.save_history(history)
        system = "\n".join(filter(None, [self._settings.instructions, turn.prompt, _HOW_TO_ANSWER]))
        answer: list[str] = []
        is_whole = False
        try:
            await self._stream([{"role": "system", "content": system}, *history], turn, answer)
            is_whole = True
        except (openai.APIError, httpx2.HTTPError) as error:
            # A model acts on nothing, so a repeat is safe while none of its answer has shown.
            is_passing = getattr(error, "status_code", 500) in (408, 429, *range(500, 600))
            # The SDK calls every error of the HTTP client a connection error.
            cause = error.__cause__ if isinstance(error.__cause__, httpx2.DecodingError) else error
            problem = f"the model at {without_query(str(self._settings.url))} failed: {cause}"
            is_safe_to_repeat = is_passing and cause is error and not answer
            raise AgentFailed(problem, unreached=is_safe_to_repeat) from error
        finally:
            if answer or is_whole:
                history.append({"role": "assistant", "content": "".join(answer)})
            await turn.save_history(history)

    async def _stream(self, messages: Any, turn: Turn, answer: list[str]) -> None:
        """Show the model's answer as it comes, and add each token to `answer`."""
        splitter = Splitter()
        components = PartialComponents()
        surrogates = SurrogatePairs()
        ending = None
        budget = SizeBudget(turn.limits)

        async def show(text: str, *, last: bool = False) -> None:
            nonlocal components
            for piece in splitter.feed(text, last=last):
                if isinstance(piece, Prose):
                    await turn.say(piece.text)
                else:
                    components = PartialComponents()
                    await turn.send(piece)
            if components.is_due(len(text)):
                await turn.preview(*components.take(splitter.unfinished, "updateComponents"))

        model = self._model = self._model or await self._only_model()
        create = self._completions.create
        async with await create(model=model, messages=messages, stream=True) as chunks:
            limit_answer(chunks.response, turn.limits)
            async for chunk in chunks:
                for choice in chunk.choices[:1]:
                    ending = choice.finish_reason or ending
                    if choice.delta and choice.delta.content:
                        budget.spend(token := surrogates.join(choice.delta.content))
                        answer.append(token)
                        await show(token)
        if not ending:
            raise AgentFailed(
                "the model's stream ended before its answer did", unreached=not answer
            )
        # Half a message is not reported to the model, which would only be cut short again.
        if not (ending in _CUT_SHORT and splitter.unfinished):
            await show("", last=True)
        if ending in _CUT_SHORT:
            raise AgentFailed(f"the model's answer was cut short ({ending})")

    async def _only_model(self) -> str:
        names = [model.id for model in (await self._client.models.list()).data]
        if len(names) != 1:
            raise AgentFailed(f"set 'model' to one of: {', '.join(names[:20])}")
        return names[0]
