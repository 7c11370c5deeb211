FROM python:3.14-slim

# The gpu profile builds with EXTRAS=postgres,s3,baselines.
ARG EXTRAS=postgres,s3
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt --constraint /source/constraints-baselines.txt "/source[${EXTRAS}]" \
    && rm -r /source \
    && useradd --create-home --uid 10001 flawboard \
    && install -d -o flawboard -m 700 /data

USER flawboard
ENV FLAWBOARD_DATA=/data NUMBA_CACHE_DIR=/home/flawboard/kernels PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
CMD ["flawboard", "serve", "--host", "0.0.0.0"]
