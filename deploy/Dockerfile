# The images for compose.yaml, which builds them from the project's root.

FROM debian:bookworm-slim AS proxy
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates certbot haproxy openssl socat \
    && rm -rf /var/lib/apt/lists/*
COPY deploy/proxy /opt/deploy/proxy
RUN useradd --uid 10001 --create-home flashsale && install -d -o flashsale /var/lib/proxy
USER flashsale

FROM debian:bookworm-slim AS java
RUN apt-get update \
    && apt-get install --yes --no-install-recommends default-jre-headless \
    && rm -rf /var/lib/apt/lists/*
ENV XDG_CACHE_HOME=/opt/cache

FROM java AS artemis-download
RUN apt-get update && apt-get install --yes --no-install-recommends libdigest-sha-perl maven
COPY deploy/artemis/fetch /fetch
RUN /fetch

# Not Apache's image, which reads broker.xml and the password only when its volume is new.
FROM java AS artemis
COPY --from=artemis-download /opt/cache /opt/cache
COPY deploy/artemis /opt/deploy/artemis
RUN useradd --uid 10001 --create-home artemis && install -d -o artemis /var/lib/artemis
USER artemis

FROM python:3.11-slim-bookworm AS flashsale
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 DATA_DIR=/data
COPY requirements.txt /source/
RUN pip install --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-deps /source \
    && useradd --uid 10001 --create-home flashsale \
    && install -d -o flashsale /data
USER flashsale
WORKDIR /data
CMD ["flashsale", "serve", "--bind", "0.0.0.0:8000"]
