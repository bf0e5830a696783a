# From the repository's root: docker build -f deploy/Dockerfile -t scenedex .
FROM python:3.12-slim
COPY . /src
RUN pip install --no-cache-dir /src && rm -r /src && useradd --create-home --uid 10001 scenedex
USER 10001
WORKDIR /home/scenedex
# The backbone's graph and the compiled loops are cached here, the one place that needs to be writable.
ENV HOME=/home/scenedex NUMBA_CACHE_DIR=/home/scenedex/.cache/numba
ENTRYPOINT ["scenedex"]
CMD ["worker"]
