FROM python:3.11-slim

# Comma-separated, such as "heic".
ARG EXTRAS=""
# Pretrained networks to fetch at build time and use: BACKBONE=sface, DETECTOR=yunet.
ARG BACKBONE=""
ARG DETECTOR=""

ENV HF_HOME=/opt/hub \
    LRFACE_HOST=0.0.0.0 \
    LRFACE_DATA_DIR=/data \
    LRFACE_BACKBONE=$BACKBONE \
    LRFACE_DETECTOR=$DETECTOR

COPY pyproject.toml README.md LICENSE /src/
COPY app /src/app
COPY models /src/models
RUN pip install --no-cache-dir "/src[demo${EXTRAS:+,$EXTRAS}]" && rm -r /src
RUN if [ -n "$BACKBONE$DETECTOR" ]; then lrface models pull --download-only $BACKBONE $DETECTOR && chmod -R a+rX /opt/hub; fi
RUN useradd --uid 10001 --create-home lrface && install -d -o lrface -m 700 /data

USER lrface
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health', timeout=5)"]
CMD ["lrface", "serve"]
