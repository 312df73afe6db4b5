FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --locked --release --features kafka-tls && cp target/release/hourbook /hourbook

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libssl3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 hourbook \
    && install -d -o hourbook -m 700 /var/lib/hourbook
COPY --from=build /hourbook /usr/local/bin/hourbook
USER hourbook
ENV HOURBOOK_DATA=/var/lib/hourbook
VOLUME /var/lib/hourbook
EXPOSE 8470
ENTRYPOINT ["hourbook"]
# It starts only with --tls-certificate and --tls-key, or --plain-http.
CMD ["serve", "--listen", "0.0.0.0:8470"]
