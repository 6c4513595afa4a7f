"""What people open in a browser."""

from flask import Response, current_app, render_template

from auxo.service.call import Call
from auxo.service.operations import JSON, Routes, as_json
from auxo.service.spec.validation import SPEC_FILE, spec

routes = Routes("Pages")


@routes.add("GET /", "The page for people", {200: {"text/html": None}})
def get_page(call: Call) -> Response:
    return current_app.send_static_file("index.html")


@routes.add("GET /docs", "This description, to read", {200: {"text/html": None}})
def get_docs(call: Call) -> Response:
    return Response(render_template("docs.html", spec=spec()))


@routes.add("GET /openapi.yaml", "This description", {200: {"application/yaml": None}})
def get_openapi(call: Call) -> Response:
    return Response(SPEC_FILE.read_bytes(), mimetype="application/yaml")


@routes.add("GET /openapi.json", "This description, as JSON", {200: {JSON: dict}})
def get_openapi_as_json(call: Call) -> Response:
    return as_json(spec())
