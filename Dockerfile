FROM python:3.14-slim

ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1
WORKDIR /src
COPY requirements.lock .
RUN pip install --no-deps -r requirements.lock
COPY pyproject.toml README.md LICENSE ./
COPY psdcore psdcore
COPY app app
COPY docs docs
RUN pip install --no-deps . && useradd --create-home --uid 10001 psdcore

USER 10001
WORKDIR /home/psdcore
ENV PSDCORE_ADDRESS=0.0.0.0 PSDCORE_PORT=5006
EXPOSE 5006
HEALTHCHECK --interval=30s --timeout=10s --start-period=40s \
  CMD ["python", "-c", "import os, urllib.request; urllib.request.urlopen(f'http://127.0.0.1:{os.environ[\"PSDCORE_PORT\"]}/liveness')"]
CMD ["psdcore", "serve", "--no-browser"]
