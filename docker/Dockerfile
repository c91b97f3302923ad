# From the repository's root: docker build --file docker/Dockerfile --target service .

FROM python:3.11.13-slim-bookworm AS wheel
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY app app
COPY training training
COPY models models
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .
COPY constraints.txt /wheel/

FROM python:3.11.13-slim-bookworm AS base
RUN useradd --uid 10001 --create-home mammorank && install -d -o mammorank -m 700 /data
ENV MAMMORANK_DATA_DIR=/data PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/wheel/constraints.txt
ENTRYPOINT ["mammorank"]

FROM base AS training
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install "$(ls /wheel/*.whl)[train]"
COPY training/configs /configs
USER mammorank
WORKDIR /data

# EXTRAS="[gpu]" adds CUDA and cuDNN. Neither build has torch.
FROM base AS service
ARG EXTRAS=""
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install "$(ls /wheel/*.whl)${EXTRAS}"
USER mammorank
EXPOSE 8000 11112
HEALTHCHECK --interval=15s --start-period=30s CMD ["python", "-c", \
    "import httpx2, os; httpx2.get(f\"http{'s' * bool(os.getenv('MAMMORANK_TLS_CERT'))}://127.0.0.1:8000/readyz\", verify=False, trust_env=False).raise_for_status()"]
CMD ["serve", "--host", "0.0.0.0"]
