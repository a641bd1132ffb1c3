FROM rust:1.95-bookworm AS build
# The cluster tests build their own service from this file too.
ARG PACKAGE=foresail
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --package "$PACKAGE" && \
    install -D "target/release/$PACKAGE" "/out/$PACKAGE"

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/foresail"]
