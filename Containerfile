# The web inbox by default; compose.yaml also runs spamd and the milter from this image.
ARG BASE=debian:12-slim

FROM $BASE AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/*

FROM python AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv
COPY . /source
RUN python3 -m venv /opt/spamfilter \
    && /opt/spamfilter/bin/pip install --no-cache-dir -c /source/constraints.txt '/source[postgresql]'

FROM python
COPY --from=build /opt/spamfilter /opt/spamfilter
RUN useradd --uid 10001 --user-group --home-dir /data spamfilter \
    && install -d -o spamfilter -g spamfilter -m 700 /data
ENV PATH=/opt/spamfilter/bin:/usr/local/bin:/usr/bin:/bin SPAMFILTER_HOME=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8025
HEALTHCHECK --start-period=60s \
    CMD ["python3", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8025/healthz')"]
ENTRYPOINT ["spamfilter"]
CMD ["serve", "--host", "0.0.0.0"]
