FROM python:3.11-slim

RUN useradd --system --uid 10001 --create-home auxo
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src && rm -r /src

USER 10001
WORKDIR /home/auxo
EXPOSE 8000
ENTRYPOINT ["auxo"]
CMD ["api", "--host", "0.0.0.0"]
