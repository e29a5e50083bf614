# From the repository's root: docker build --file infra/Dockerfile --tag datafarm .
FROM python:3.12-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/infra/pins.txt "/src[ray,video]" \
    && useradd --create-home --uid 1000 farmer

ENV DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    RAY_USAGE_STATS_ENABLED=0
USER 1000
WORKDIR /data
CMD ["datafarm", "--help"]
