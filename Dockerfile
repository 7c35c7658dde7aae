FROM python:3.13-slim

WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY webapp webapp
COPY templates templates
COPY static static
COPY catalogs catalogs
RUN pip install --no-cache-dir --constraint constraints.txt '.[all]'

RUN useradd --system --uid 10001 a2ui && install -d -o a2ui -m 700 /data
USER 10001
WORKDIR /data
VOLUME /data

ENV A2UI_HOST=0.0.0.0 A2UI_PORT=8000 A2UI_DATA_DIR=/data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s CMD python -c "import os, urllib.request as u; u.urlopen(f'http://127.0.0.1:{os.environ[\"A2UI_PORT\"]}/healthz')"
CMD ["a2ui-htmx", "serve"]
