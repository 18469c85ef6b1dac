FROM python:3.14-slim

RUN useradd --uid 10001 --create-home lrface && install -d -o lrface -g lrface -m 700 /data && install -d -o lrface /opt/hub

# Comma-separated, such as "heic".
ARG EXTRAS=""
# The dependencies first, around an empty package, so that a change of code keeps their layer.
COPY pyproject.toml /src/
RUN mkdir -p /src/app/lrface /src/models && touch /src/README.md \
    && pip install --no-cache-dir "/src[demo${EXTRAS:+,$EXTRAS}]" && pip uninstall --yes lrface
COPY README.md LICENSE /src/
COPY app /src/app
COPY models /src/models
RUN pip install --no-cache-dir --no-deps /src && rm -r /src

USER 10001
WORKDIR /data

# Pretrained networks to fetch at build time and use: BACKBONE=edgeface, DETECTOR=yunet.
ARG BACKBONE=""
ARG DETECTOR=""
ENV HF_HOME=/opt/hub \
    LRFACE_HOST=0.0.0.0 \
    LRFACE_DATA_DIR=/data \
    LRFACE_BACKBONE=$BACKBONE \
    LRFACE_DETECTOR=$DETECTOR
RUN if [ -n "$BACKBONE$DETECTOR" ]; then lrface models pull --download-only $BACKBONE $DETECTOR; fi

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health', timeout=5)"]
CMD ["lrface", "serve"]
