# From the repository's root:
#
#   docker build -f deploy/image/Dockerfile --target gpu -t linalgd:0.1.0 .
#   docker build -f deploy/image/Dockerfile --target cpu -t linalgd:0.1.0-cpu .

# Any Linux with glibc 2.28 or later. It needs no shell, and nothing of CUDA.
ARG BASE=debian:12-slim
# Any Linux with bash and micromamba. Nothing of it reaches the image.
ARG BUILD_BASE=mambaorg/micromamba:2

FROM ${BUILD_BASE} AS build-cpu
USER root
COPY deploy/image/packages.txt /build/
RUN --mount=type=cache,target=/var/cache/mamba \
    micromamba create -qy -r /var/cache/mamba -p /build/tools -c conda-forge -f /build/packages.txt
COPY . /build/source
ARG JOBS
RUN --mount=type=cache,target=/var/cache/ccache \
    CCACHE_DIR=/var/cache/ccache /build/source/deploy/image/build OFF

FROM ${BUILD_BASE} AS build-gpu
USER root
COPY deploy/image/packages.txt deploy/image/packages-cuda.txt /build/
RUN --mount=type=cache,target=/var/cache/mamba \
    micromamba create -qy -r /var/cache/mamba -p /build/tools -c conda-forge \
      -f /build/packages.txt -f /build/packages-cuda.txt
COPY . /build/source
ARG JOBS
RUN --mount=type=cache,target=/var/cache/ccache \
    CCACHE_DIR=/var/cache/ccache /build/source/deploy/image/build ON

FROM ${BASE} AS runtime
ENV PATH=/opt/linalgd/bin:/usr/local/bin:/usr/bin:/bin
USER 65532:65532
# The service, health and metrics.
EXPOSE 50051 50052 9464
HEALTHCHECK --interval=10s --start-period=2m CMD ["linalgd", "--probe", "127.0.0.1:50052"]

# Arguments add flags, and a later flag wins. The server wants --config, or else --allow-insecure.
FROM runtime AS cpu
COPY --from=build-cpu /build/image /opt/linalgd
ENTRYPOINT ["linalgd", "--device", "cpu", "--listen", "0.0.0.0:50051", \
            "--health", "0.0.0.0:50052", "--metrics", "0.0.0.0:9464", "--log-format", "json"]

# NVIDIA's container runtime brings the driver. Compiled kernels are kept in /tmp, if that is writable.
FROM runtime AS gpu
COPY --from=build-gpu /build/image /opt/linalgd
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LINALGD_CACHE_DIR=/tmp/linalgd CUDA_CACHE_PATH=/tmp/driver
ENTRYPOINT ["linalgd", "--device", "cuda", "--listen", "0.0.0.0:50051", \
            "--health", "0.0.0.0:50052", "--metrics", "0.0.0.0:9464", "--log-format", "json"]
