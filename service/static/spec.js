// What the OpenAPI description says that the service takes.

import { json } from "./api.js";

const { paths, components } = await json("/openapi.json");

/** The schemas of an operation's query parameters, by name. */
export function queryOf(method, path) {
  const inQuery = paths[path][method].parameters.filter((parameter) => parameter.in === "query");
  return Object.fromEntries(
    inQuery.map(({ name, description, schema, content }) => [
      name,
      { ...(schema ?? content["application/json"].schema), description },
    ]),
  );
}

export const uploadQuery = queryOf("post", "/v1/datasets");

/** Each kind of job, with the options that are its own and not about the data. */
export const described = Object.entries(paths).flatMap(([path, { post }]) => {
  const name = path.match(/^\/v1\/jobs\/([\w-]+)$/)?.[1];
  if (!name) return [];
  const { schema, example } = post.requestBody.content["application/json"];
  const { properties, required = [] } = components.schemas[schema.$ref.split("/").at(-1)];
  const { dataset, data, expires_in_days, ...rest } = properties;
  const own = Object.entries(rest).filter(([option]) => !(option in uploadQuery));
  const options = { ...Object.fromEntries(own), expires_in_days };
  return { name, path, summary: post.summary.replace(/\.$/, ""), options, required, example };
});
