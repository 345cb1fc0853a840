FROM python:3.13-slim

ENV HINDSIGHT_MEMORY_HOME=/data HINDSIGHT_MEMORY_CACHE=/models

COPY pyproject.toml README.md LICENSE /src/
COPY core /src/core
COPY langchain_hindsight /src/langchain_hindsight
COPY langgraph_hindsight /src/langgraph_hindsight
COPY llamaindex_hindsight /src/llamaindex_hindsight
RUN pip install --no-cache-dir "/src[server,postgres]" \
    && useradd --create-home --uid 1000 hindsight \
    && install -d -o hindsight -m 700 /data /models

USER hindsight
# The demo fetches and builds both default models, so that a container needs no model hub.
RUN hindsight-memory demo > /dev/null

EXPOSE 8888
ENTRYPOINT ["hindsight-memory"]
CMD ["serve", "--host", "0.0.0.0"]
