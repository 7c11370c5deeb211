FROM python:3.14-slim

# The gpu profile adds the baselines extra, and the compiler with which torch builds its kernels at run time.
ARG EXTRAS=postgres,s3
ARG PACKAGES=""
# Model entries run in bubblewrap.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ${PACKAGES} \
    && rm -r /var/lib/apt/lists/*
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt --constraint /source/constraints-baselines.txt "/source[${EXTRAS}]" \
    && rm -r /source \
    && useradd --create-home --uid 10001 flawboard \
    && install -d -o flawboard -m 700 /data

USER flawboard
WORKDIR /home/flawboard
ENV FLAWBOARD_DATA=/data NUMBA_CACHE_DIR=/home/flawboard/kernels PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
CMD ["flawboard", "serve", "--host", "0.0.0.0"]
