# From the repository's root: docker build --file deploy/Dockerfile --tag toolcrib .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
# The crate's library.md is a link to it.
COPY docs/reference/library.md docs/reference/
RUN cargo build --profile dist --locked --bin toolcrib

FROM debian:bookworm-slim
# tini reaps what stdio sources leave behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7878 --user-group --create-home toolcrib \
    && install --directory --owner toolcrib --group toolcrib --mode 0700 /var/lib/toolcrib
COPY --from=build /source/target/dist/toolcrib /usr/local/bin/toolcrib

# A number, so that Kubernetes can tell that it is not root.
USER 7878:7878
ENV TOOLCRIB_HOME=/var/lib/toolcrib TOOLCRIB_LISTEN=0.0.0.0:7878 TOOLCRIB_LOG_FORMAT=json
VOLUME /var/lib/toolcrib
EXPOSE 7878
HEALTHCHECK CMD ["toolcrib", "status"]
ENTRYPOINT ["tini", "--", "toolcrib"]
CMD ["serve", "--unattended"]
