# Untested: this file has never been built. See docs/operations.md.
FROM python:3.11-slim-bookworm AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev libmariadb-dev pkg-config
COPY . /source
RUN python -m venv /opt/bookhall \
    && /opt/bookhall/bin/pip install --constraint /source/requirements.txt '/source[mysql]'

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends libmariadb3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 999 bookhall \
    && install --directory --owner bookhall --mode 700 /var/lib/bookhall
COPY --from=build /opt/bookhall /opt/bookhall
ENV PATH=/opt/bookhall/bin:$PATH BOOKHALL_HOME=/var/lib/bookhall NUMBA_CACHE_DIR=/var/lib/bookhall/run/numba
USER bookhall
VOLUME /var/lib/bookhall
EXPOSE 8000
CMD ["bookhall", "up", "--host", "0.0.0.0"]
