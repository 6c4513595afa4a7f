# Made by docs/write_openapi.py.
openapi: 3.1.0
info: {description: 'Child growth analytics. Upload measurements, submit a job, poll it, and fetch its
    result. Values are in cm, kg and kg/m², and centiles run from 0 to 100. Every error is application/problem+json.
    The examples are made from simulated data, with long lists cut. Auxo is not a certified medical device.',
  title: Auxo, version: 0.1.0}
paths:
  /v1/datasets:
    post:
      tags: [Datasets]
      operationId: upload_dataset
      summary: Upload measurements
      description: The body is a file, or several as a form. The format is told from the content.
      security:
      - key: []
      parameters:
      - in: query
        name: label
        description: 'A name for people, which lists and reports show. Default: a form''s file name; for
          a job, its dataset''s label, its kind, its measure and its size.'
        schema: {type: string, maxLength: 200}
        required: false
      - in: query
        name: expires_in_days
        description: 'Delete it this long after the upload, or after the job ends. Default: never. A job''s
          result holds values too, so give each job its own.'
        schema: {type: number, minimum: 0.0, maximum: 36500.0}
        required: false
      - in: query
        name: columns
        description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
          no role; or to `ignore`, for one that is not to be stored.
        required: false
        content:
          application/json:
            schema:
              type: object
              maxLength: 1000
              additionalProperties:
                type: string
                enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
                  age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
                  mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
                  father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
                  height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
                  standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
                  lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
                  weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
                  head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
                  head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
                  sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
                  arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
              default: {}
      - in: query
        name: sex_codes
        description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
        required: false
        content:
          application/json:
            schema:
              type: object
              maxLength: 100
              additionalProperties:
                type: string
                enum: [female, male, unknown]
              default: {}
      - in: query
        name: date_order
        description: The order of day, month and year in dates such as 01/02/2024.
        schema:
          type: string
          enum: [dmy, mdy, ymd]
        required: false
      - in: query
        name: decimal_mark
        description: The decimal mark in numbers such as 3,250.
        schema:
          type: string
          enum: [point, comma]
        required: false
      - in: query
        name: ages
        description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut short,
          so that half a unit is added.'
        schema:
          type: string
          enum: [exact, completed]
        required: false
      - in: query
        name: sheet
        description: The name of the workbook's sheet to read, or * for all with the same columns.
        schema: {type: string}
        required: false
      - in: query
        name: header_row
        description: The line of the file that holds the headers, counted from 1.
        schema: {type: integer, minimum: 1, maximum: 100}
        required: false
      - in: query
        name: encoding
        description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030]
        required: false
      - in: query
        name: fhir_statuses
        description: The statuses of FHIR Observations to use. By default final, amended and corrected,
          and unknown for a patient who has no other.
        schema:
          type: array
          minItems: 1
          maxItems: 10
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
        required: false
        explode: true
        style: form
      - in: query
        name: fhir_incomplete
        description: Set to `accept` to read a FHIR search or export of which a part is missing.
        schema:
          type: string
          enum: [accept]
        required: false
      - in: query
        name: check_units
        description: Refuse a column whose values as a whole contradict its unit.
        schema: {type: boolean, default: true}
        required: false
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      requestBody:
        required: true
        content:
          text/csv:
            schema: {type: string, format: binary}
          application/octet-stream:
            schema: {type: string, format: binary}
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: string, format: binary}
      responses:
        '201':
          description: Created
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Dataset'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '413': {$ref: '#/components/responses/413'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
    get:
      tags: [Datasets]
      operationId: list_datasets
      summary: List datasets
      security:
      - key: []
      parameters:
      - in: query
        name: limit
        description: The most items in a page.
        schema: {type: integer, default: 100, minimum: 1, maximum: 1000}
        required: false
      - in: query
        name: cursor
        description: Where the page starts, as `next` gives it.
        schema: {type: integer, minimum: 1, maximum: 9007199254740992}
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/DatasetPage'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
  /v1/datasets/{id}:
    get:
      tags: [Datasets]
      operationId: get_dataset
      summary: Show how a dataset was read
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Dataset'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
    delete:
      tags: [Datasets]
      operationId: delete_dataset
      summary: Erase a dataset
      description: Its rows are erased once no unfinished job needs them. The results of its jobs stay.
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      - in: query
        name: jobs
        description: Erase the dataset's jobs too.
        schema: {type: boolean, default: false}
        required: false
      responses:
        '204': {description: No Content}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/chart:
    post:
      tags: [Analyses]
      operationId: submit_chart
      summary: Fit growth charts, such as one for each gene and measure.
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ChartJobRequest'}
            example:
              dataset: dataset_5f0c2a9be1d34c7a8e6b1f20
              group_by: gene
              measures: [height, weight]
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/comparison:
    post:
      tags: [Analyses]
      operationId: submit_comparison
      summary: Compare growth models by their error on held-out measurements
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ComparisonJobRequest'}
            example:
              dataset: dataset_5f0c2a9be1d34c7a8e6b1f20
              models: [lme, gp]
              fractions: [0.1, 0.2, 0.5]
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/model:
    post:
      tags: [Analyses]
      operationId: submit_model
      summary: Fit a growth model to a cohort, to predict from
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ModelJobRequest'}
            example: {dataset: dataset_5f0c2a9be1d34c7a8e6b1f20, measure: height, model: gp}
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/standard:
    post:
      tags: [Analyses]
      operationId: submit_standard
      summary: Build a standard of healthy growth patterns, to screen children against
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StandardJobRequest'}
            example: {dataset: dataset_5f0c2a9be1d34c7a8e6b1f20, measure: height}
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/norm:
    post:
      tags: [Analyses]
      operationId: submit_norm
      summary: Build a norm, such as for bone density, that is adjusted for body size.
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/NormJobRequest'}
            example:
              dataset: dataset_5f0c2a9be1d34c7a8e6b1f20
              outcome: spine_bmd
              covariates: [weight_kg, fat_percent, height_cm]
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/z-scores:
    post:
      tags: [Analyses]
      operationId: submit_z_scores
      summary: Score measurements against a reference, a fitted chart or a norm.
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ZScoresJobRequest'}
            example: {dataset: dataset_5f0c2a9be1d34c7a8e6b1f20, reference: uk-who}
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/z-scores:
    post:
      tags: [Analyses]
      operationId: compute_z_scores
      summary: Score measurements against a reference, a fitted chart or a norm.
      description: Nothing is stored. For a large table, send the same body to the job of this name.
      security:
      - key: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ZScoresRequest'}
            example:
              data:
              - {id: '007', sex: female, age_years: 4.5, height_cm: 101.5, weight_kg: 15.9}
              - {id: '007', sex: female, age_years: 6.0, height_cm: 111.0, weight_kg: 19.2}
              reference: uk-who
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ZScoresResult'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/predictions:
    post:
      tags: [Analyses]
      operationId: submit_predictions
      summary: Predict children's growth from a fitted model and their measurements so far
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PredictionsJobRequest'}
            example:
              dataset: dataset_5f0c2a9be1d34c7a8e6b1f20
              model: ID_OF_A_MODEL_JOB
              ages_years: [8, 10]
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/predictions:
    post:
      tags: [Analyses]
      operationId: compute_predictions
      summary: Predict children's growth from a fitted model and their measurements so far
      description: Nothing is stored. For a large table, send the same body to the job of this name.
      security:
      - key: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PredictionsRequest'}
            example:
              data:
              - {id: '007', sex: female, age_years: 4.5, height_cm: 101.5, weight_kg: 15.9}
              - {id: '007', sex: female, age_years: 6.0, height_cm: 111.0, weight_kg: 19.2}
              model: ID_OF_A_MODEL_JOB
              ages_years: [8, 10]
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PredictionsResult'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/screenings:
    post:
      tags: [Analyses]
      operationId: submit_screenings
      summary: Find the children whose whole growth pattern is unusual, and say how
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ScreeningsJobRequest'}
            example: {dataset: dataset_5f0c2a9be1d34c7a8e6b1f20, standard: healthy, measure: height}
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/screenings:
    post:
      tags: [Analyses]
      operationId: compute_screenings
      summary: Find the children whose whole growth pattern is unusual, and say how
      description: Nothing is stored. For a large table, send the same body to the job of this name.
      security:
      - key: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ScreeningsRequest'}
            example:
              data:
              - {id: '007', sex: female, age_years: 4.5, height_cm: 101.5, weight_kg: 15.9}
              - {id: '007', sex: female, age_years: 6.0, height_cm: 111.0, weight_kg: 19.2}
              standard: healthy
              measure: height
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ScreeningResult'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/cleaning:
    post:
      tags: [Analyses]
      operationId: submit_cleaning
      summary: Find copied, mistyped and misplaced values, and say what was probably meant.
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CleaningJobRequest'}
            example: {dataset: dataset_5f0c2a9be1d34c7a8e6b1f20}
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/cleaning:
    post:
      tags: [Analyses]
      operationId: compute_cleaning
      summary: Find copied, mistyped and misplaced values, and say what was probably meant.
      description: Nothing is stored. For a large table, send the same body to the job of this name.
      security:
      - key: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CleaningRequest'}
            example:
              data:
              - {id: '007', sex: female, age_years: 4.5, height_cm: 101.5, weight_kg: 15.9}
              - {id: '007', sex: female, age_years: 6.0, height_cm: 111.0, weight_kg: 19.2}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CleaningResult'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/assessments:
    post:
      tags: [Analyses]
      operationId: submit_assessments
      summary: Say whether each child is growing well, with no cohort to train on
      description: The answer comes once the job is safely stored. Follow it at `Location`.
      security:
      - key: []
      parameters:
      - name: Idempotency-Key
        in: header
        description: A retry with the same key and body gives what the first request made.
        schema: {type: string}
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AssessmentsJobRequest'}
            example: {dataset: dataset_5f0c2a9be1d34c7a8e6b1f20, reference: uk-who}
      responses:
        '202':
          description: Accepted
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/assessments:
    post:
      tags: [Analyses]
      operationId: compute_assessments
      summary: Say whether each child is growing well, with no cohort to train on
      description: Nothing is stored. For a large table, send the same body to the job of this name.
      security:
      - key: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AssessmentsRequest'}
            example:
              data:
              - {id: '007', sex: female, age_years: 4.5, height_cm: 101.5, weight_kg: 15.9}
              - {id: '007', sex: female, age_years: 6.0, height_cm: 111.0, weight_kg: 19.2}
              reference: uk-who
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AssessmentResult'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs:
    get:
      tags: [Jobs]
      operationId: list_jobs
      summary: List jobs
      security:
      - key: []
      parameters:
      - in: query
        name: limit
        description: The most items in a page.
        schema: {type: integer, default: 100, minimum: 1, maximum: 1000}
        required: false
      - in: query
        name: cursor
        description: Where the page starts, as `next` gives it.
        schema: {type: integer, minimum: 1, maximum: 9007199254740992}
        required: false
      - in: query
        name: status
        description: Only with this status.
        schema:
          type: string
          enum: [queued, running, succeeded, failed, cancelled]
        required: false
      - in: query
        name: kind
        description: Only of this kind.
        schema:
          type: string
          enum: [chart, comparison, model, standard, norm, z-scores, predictions, screenings, cleaning,
            assessments]
        required: false
      - in: query
        name: dataset
        description: Only on this dataset.
        schema: {type: string}
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JobPage'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/{id}:
    get:
      tags: [Jobs]
      operationId: get_job
      summary: Poll a job
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      - name: Prefer
        in: header
        description: With `wait=N`, the answer is held until the job ends or N seconds pass.
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
    delete:
      tags: [Jobs]
      operationId: delete_job
      summary: Erase a job with its result
      description: A dataset stays until it is deleted too.
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      responses:
        '204': {description: No Content}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/{id}/cancel:
    post:
      tags: [Jobs]
      operationId: cancel_job
      summary: Stop a job
      description: A job that has already ended stays as it is.
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/{id}/result:
    get:
      tags: [Results]
      operationId: get_result
      summary: Get a job's result
      description: Its shape depends on the kind of job, which `provenance.kind` names.
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                anyOf:
                - {$ref: '#/components/schemas/ChartResult'}
                - {$ref: '#/components/schemas/ComparisonResult'}
                - {$ref: '#/components/schemas/ModelResult'}
                - {$ref: '#/components/schemas/StandardResult'}
                - {$ref: '#/components/schemas/NormResult'}
                - {$ref: '#/components/schemas/ZScoresResult'}
                - {$ref: '#/components/schemas/PredictionsResult'}
                - {$ref: '#/components/schemas/ScreeningResult'}
                - {$ref: '#/components/schemas/CleaningResult'}
                - {$ref: '#/components/schemas/AssessmentResult'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/{id}/tables/{name}.csv:
    get:
      tags: [Results]
      operationId: get_table
      summary: Get a table
      description: Text that a spreadsheet would run as a formula has an apostrophe in front.
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      - name: name
        in: path
        required: true
        schema: {type: string}
        description: A name from the job's `links`.
      - in: query
        name: group
        description: Only this group.
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: Only this measure.
        schema: {type: string}
        required: false
      - in: query
        name: sex
        description: Only this sex.
        schema:
          type: string
          enum: [female, male]
        required: false
      - in: query
        name: id
        description: Only the child with this id.
        schema: {type: string}
        required: false
      responses:
        '200':
          description: OK
          content:
            text/csv:
              schema: {type: string, format: binary}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/{id}/tables/{name}.parquet:
    get:
      tags: [Results]
      operationId: get_typed_table
      summary: Get a table with its types
      description: 'For programs: text is exactly as it was sent.'
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      - name: name
        in: path
        required: true
        schema: {type: string}
        description: A name from the job's `links`.
      - in: query
        name: group
        description: Only this group.
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: Only this measure.
        schema: {type: string}
        required: false
      - in: query
        name: sex
        description: Only this sex.
        schema:
          type: string
          enum: [female, male]
        required: false
      - in: query
        name: id
        description: Only the child with this id.
        schema: {type: string}
        required: false
      responses:
        '200':
          description: OK
          content:
            application/vnd.apache.parquet:
              schema: {type: string, format: binary}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/{id}/tables/{name}.ndjson:
    get:
      tags: [Results]
      operationId: get_resources
      summary: Get a table as FHIR resources
      description: A z-scores job's `observations` are its scores as FHIR Observations, one on each line.
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      - name: name
        in: path
        required: true
        schema: {type: string}
        description: A name from the job's `links`.
      - in: query
        name: group
        description: Only this group.
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: Only this measure.
        schema: {type: string}
        required: false
      - in: query
        name: sex
        description: Only this sex.
        schema:
          type: string
          enum: [female, male]
        required: false
      - in: query
        name: id
        description: Only the child with this id.
        schema: {type: string}
        required: false
      responses:
        '200':
          description: OK
          content:
            application/fhir+ndjson:
              schema: {type: string, format: binary}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/{id}/figures/{name}.{format}:
    get:
      tags: [Results]
      operationId: get_figure
      summary: Get a figure
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      - name: name
        in: path
        required: true
        schema: {type: string}
        description: A name from the job's `links`.
      - name: format
        in: path
        required: true
        schema:
          type: string
          enum: [svg, png, pdf]
      - in: query
        name: group
        description: Only this group.
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: Only this measure.
        schema: {type: string}
        required: false
      - in: query
        name: sex
        description: Only this sex.
        schema:
          type: string
          enum: [female, male]
        required: false
      - in: query
        name: id
        description: Only the child with this id.
        schema: {type: string}
        required: false
      responses:
        '200':
          description: OK
          content:
            image/svg+xml:
              schema: {type: string, format: binary}
            image/png:
              schema: {type: string, format: binary}
            application/pdf:
              schema: {type: string, format: binary}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/jobs/{id}/report:
    get:
      tags: [Results]
      operationId: get_report
      summary: Get the report
      description: One self-contained HTML file.
      security:
      - key: []
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
        description: The id of the dataset or job.
      - in: query
        name: group
        description: Only this group.
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: Only this measure.
        schema: {type: string}
        required: false
      - in: query
        name: sex
        description: Only this sex.
        schema:
          type: string
          enum: [female, male]
        required: false
      - in: query
        name: id
        description: Only the child with this id.
        schema: {type: string}
        required: false
      responses:
        '200':
          description: OK
          content:
            text/html:
              schema: {type: string, format: binary}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/references:
    get:
      tags: [References]
      operationId: list_references
      summary: List references
      description: With `role`, a page may hold fewer than `limit`.
      security:
      - key: []
      parameters:
      - in: query
        name: limit
        description: The most items in a page.
        schema: {type: integer, default: 100, minimum: 1, maximum: 1000}
        required: false
      - in: query
        name: cursor
        description: Where the page starts, as `next` gives it.
        schema: {type: integer, minimum: 1, maximum: 9007199254740992}
        required: false
      - in: query
        name: role
        description: Only what can serve as this.
        schema:
          type: string
          enum: [reference, model, standard]
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ReferencePage'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
  /v1/references/{reference}:
    get:
      tags: [References]
      operationId: get_reference
      summary: Describe a reference
      description: A named reference has its version as the ETag.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - name: If-None-Match
        in: header
        description: An ETag from an earlier answer. If it is still current, the answer is 304.
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ReferenceEntry'}
        '304': {description: Not Modified}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
    put:
      tags: [References]
      operationId: put_reference
      summary: Name an LMS table, publish what a job fitted, or bring back an earlier version
      description: Other content under a taken name needs `If-Match`, and adds a version in one step.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - in: query
        name: measure
        description: What a table of one measure is of, such as `height`.
        schema: {type: string, minLength: 1, maxLength: 200}
        required: false
      - in: query
        name: sex
        description: Whose curves they are, in a table of one sex.
        schema:
          type: string
          enum: [female, male]
        required: false
      - in: query
        name: sex_codes
        description: What each code in the sex column means.
        required: false
        content:
          application/json:
            schema:
              type: object
              default: {}
              additionalProperties:
                type: string
                enum: [female, male]
      - in: query
        name: age_unit
        description: The unit of the column of ages.
        schema:
          type: string
          enum: [years, months, weeks, days, gestation_weeks]
        required: false
      - in: query
        name: gestation
        description: 'When age is corrected. Default: `always` if it starts before term, else `preterm`.'
        schema:
          type: string
          enum: [always, preterm, never]
        required: false
      - in: query
        name: tails
        description: '`who` applies the WHO''s rule beyond ±3 SD.'
        schema:
          type: string
          enum: [lms, who]
        required: false
      - in: query
        name: note
        description: Kept with the version, and shown to every reader. It must name no patient.
        schema: {type: string, minLength: 0, maxLength: 1000}
        required: false
      - name: If-Match
        in: header
        description: The ETag of the version that this one follows, or `*` for any.
        schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PublishRequest'}
            example: {job: job_5f0c2a9be1d34c7a8e6b1f20, min_children: 5, note: March's registry}
          text/csv:
            schema: {type: string, format: binary}
          application/octet-stream:
            schema: {type: string, format: binary}
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: string, format: binary}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ReferenceEntry'}
        '201':
          description: Created
          headers:
            Location:
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ReferenceEntry'}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '412': {$ref: '#/components/responses/412'}
        '413': {$ref: '#/components/responses/413'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '428': {$ref: '#/components/responses/428'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
    delete:
      tags: [References]
      operationId: delete_reference
      summary: Erase a name with all its versions, or retire one version
      description: '`name@N` retires that version, which then answers 410. The current one cannot be retired.


        Charts and standards that were fitted against a table keep their own copy of it.'
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - name: If-Match
        in: header
        description: The ETag of the version that this one follows, or `*` for any.
        schema: {type: string}
      responses:
        '204': {description: No Content}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '412': {$ref: '#/components/responses/412'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
  /v1/references/{reference}/versions:
    get:
      tags: [References]
      operationId: list_versions
      summary: List a name's versions
      description: A retired version keeps its number, dates and note.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/VersionList'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '410': {$ref: '#/components/responses/410'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
  /v1/references/{reference}/changes:
    get:
      tags: [References]
      operationId: get_changes
      summary: Show what changed between two versions
      description: Charts added, removed and moved, each with its largest move in SD and the band of its
        age.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - in: query
        name: from
        description: 'Default: the last before `to` that is not retired.'
        schema: {type: integer, minimum: 1}
        required: false
      - in: query
        name: to
        description: 'Default: the current version.'
        schema: {type: integer, minimum: 1}
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/VersionChanges'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/references/{reference}/centiles:
    get:
      tags: [References]
      operationId: get_centiles
      summary: Get centile curves
      description: A fitted chart's curves have 95% bands. A list in the query is written `z=-2,0,2`.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - in: query
        name: group
        description: Needed if the reference has several.
        schema: {type: string}
        required: false
      - in: query
        name: subgroup
        description: A class within the group. Without a chart of its own, it gets the group's.
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: What was measured.
        schema: {type: string, default: height, minLength: 1, maxLength: 200}
        required: false
      - in: query
        name: sex
        description: Whose curves.
        schema:
          type: string
          enum: [female, male]
        required: true
      - in: query
        name: z
        description: 'Default: the nine UK centiles, 2/3 of an SD apart.'
        schema:
          type: array
          items: {type: number}
        required: false
        explode: true
        style: form
      - in: query
        name: ages_years
        description: 'Corrected ages. Default: all it covers.'
        schema:
          type: array
          items: {type: number}
        required: false
        explode: true
        style: form
      - name: If-None-Match
        in: header
        description: An ETag from an earlier answer. If it is still current, the answer is 304.
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ReferenceCurves'}
        '304': {description: Not Modified}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/references/{reference}/curves.csv:
    get:
      tags: [References]
      operationId: get_curves_csv
      summary: Get every group's centiles as CSV
      description: A row for each group, subgroup, measure, sex, centile and age, with its 95% band.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - in: query
        name: group
        description: 'Only this group. Default: all.'
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: 'Only this measure. Default: all.'
        schema: {type: string}
        required: false
      - in: query
        name: sex
        description: 'Only this sex. Default: both.'
        schema:
          type: string
          enum: [female, male]
        required: false
      - in: query
        name: z
        description: 'Default: the nine UK centiles.'
        schema:
          type: array
          minItems: 1
          maxItems: 100
          items: {type: number, minimum: -20.0, maximum: 20.0}
        required: false
        explode: true
        style: form
      - in: query
        name: ages_years
        description: 'Corrected ages. Default: monthly to 1, quarterly to 3, then half-yearly.'
        schema:
          type: array
          minItems: 1
          maxItems: 10000
          items: {type: number, minimum: -1.0, maximum: 125.0}
        required: false
        explode: true
        style: form
      - name: If-None-Match
        in: header
        description: An ETag from an earlier answer. If it is still current, the answer is 304.
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            text/csv:
              schema: {type: string, format: binary}
        '304': {description: Not Modified}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/references/{reference}/curves.parquet:
    get:
      tags: [References]
      operationId: get_curves_parquet
      summary: Get every group's centiles as Parquet
      description: The rows of curves.csv.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - in: query
        name: group
        description: 'Only this group. Default: all.'
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: 'Only this measure. Default: all.'
        schema: {type: string}
        required: false
      - in: query
        name: sex
        description: 'Only this sex. Default: both.'
        schema:
          type: string
          enum: [female, male]
        required: false
      - in: query
        name: z
        description: 'Default: the nine UK centiles.'
        schema:
          type: array
          minItems: 1
          maxItems: 100
          items: {type: number, minimum: -20.0, maximum: 20.0}
        required: false
        explode: true
        style: form
      - in: query
        name: ages_years
        description: 'Corrected ages. Default: monthly to 1, quarterly to 3, then half-yearly.'
        schema:
          type: array
          minItems: 1
          maxItems: 10000
          items: {type: number, minimum: -1.0, maximum: 125.0}
        required: false
        explode: true
        style: form
      - name: If-None-Match
        in: header
        description: An ETag from an earlier answer. If it is still current, the answer is 304.
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/vnd.apache.parquet:
              schema: {type: string, format: binary}
        '304': {description: Not Modified}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/references/{reference}/lms.csv:
    get:
      tags: [References]
      operationId: get_lms_table
      summary: Get L, M and S by measure, sex and age
      description: It can be uploaded again. `max_z_error` is its largest departure from the chart.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - in: query
        name: group
        description: Needed if the reference has several.
        schema: {type: string}
        required: false
      - in: query
        name: subgroup
        description: A class within the group. Without a chart of its own, it gets the group's.
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: Only this measure. Weight for height must be named.
        schema: {type: string}
        required: false
      - name: If-None-Match
        in: header
        description: An ETag from an earlier answer. If it is still current, the answer is 304.
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            text/csv:
              schema: {type: string, format: binary}
        '304': {description: Not Modified}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /v1/references/{reference}/chart.{format}:
    get:
      tags: [References]
      operationId: get_chart
      summary: Get the printable chart
      description: A4. It shows no patient.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - name: format
        in: path
        required: true
        schema:
          type: string
          enum: [svg, png, pdf]
      - in: query
        name: group
        description: Needed if the reference has several.
        schema: {type: string}
        required: false
      - in: query
        name: subgroup
        description: A class within the group. Without a chart of its own, it gets the group's.
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: What was measured.
        schema: {type: string, default: height, minLength: 1, maxLength: 200}
        required: false
      - in: query
        name: sex
        description: Whose curves.
        schema:
          type: string
          enum: [female, male]
        required: true
      - in: query
        name: centiles
        description: 'The centiles to draw, such as `5,50,85,95`. Default: the usual.'
        schema:
          type: array
          items: {type: number}
        required: false
        explode: true
        style: form
      - in: query
        name: min_age_years
        description: The youngest age to draw.
        schema: {type: number}
        required: false
      - in: query
        name: max_age_years
        description: The oldest age to draw.
        schema: {type: number}
        required: false
      - name: If-None-Match
        in: header
        description: An ETag from an earlier answer. If it is still current, the answer is 304.
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            image/svg+xml:
              schema: {type: string, format: binary}
            image/png:
              schema: {type: string, format: binary}
            application/pdf:
              schema: {type: string, format: binary}
        '304': {description: Not Modified}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
    post:
      tags: [References]
      operationId: plot_child
      summary: Get the printable chart with one child plotted
      description: Nothing is stored.
      security:
      - key: []
      parameters:
      - name: reference
        in: path
        required: true
        schema: {type: string}
        description: A built-in's name, a job's id, or your own name; `name@3` pins a version.
        example: uk-who
      - name: format
        in: path
        required: true
        schema:
          type: string
          enum: [svg, png, pdf]
      - in: query
        name: group
        description: Needed if the reference has several.
        schema: {type: string}
        required: false
      - in: query
        name: subgroup
        description: A class within the group. Without a chart of its own, it gets the group's.
        schema: {type: string}
        required: false
      - in: query
        name: measure
        description: What was measured.
        schema: {type: string, default: height, minLength: 1, maxLength: 200}
        required: false
      - in: query
        name: sex
        description: 'Default: the child''s.'
        schema:
          type: string
          enum: [female, male]
        required: false
      - in: query
        name: centiles
        description: 'The centiles to draw, such as `5,50,85,95`. Default: the usual.'
        schema:
          type: array
          items: {type: number}
        required: false
        explode: true
        style: form
      - in: query
        name: min_age_years
        description: The youngest age to draw.
        schema: {type: number}
        required: false
      - in: query
        name: max_age_years
        description: The oldest age to draw.
        schema: {type: number}
        required: false
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PlotRequest'}
            example:
              data:
              - {id: '007', sex: female, age_years: 4.5, height_cm: 101.5, weight_kg: 15.9}
              - {id: '007', sex: female, age_years: 6.0, height_cm: 111.0, weight_kg: 19.2}
      responses:
        '200':
          description: OK
          content:
            image/svg+xml:
              schema: {type: string, format: binary}
            image/png:
              schema: {type: string, format: binary}
            application/pdf:
              schema: {type: string, format: binary}
        '400': {$ref: '#/components/responses/400'}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '404': {$ref: '#/components/responses/404'}
        '409': {$ref: '#/components/responses/409'}
        '410': {$ref: '#/components/responses/410'}
        '413': {$ref: '#/components/responses/413'}
        '414': {$ref: '#/components/responses/414'}
        '422': {$ref: '#/components/responses/422'}
        '429': {$ref: '#/components/responses/429'}
        '503': {$ref: '#/components/responses/503'}
  /healthz:
    get:
      tags: [Operations]
      operationId: check_health
      summary: Is the process alive?
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
  /readyz:
    get:
      tags: [Operations]
      operationId: check_readiness
      summary: Would a job run now?
      description: Storage takes writes and erases, and a worker has been seen in the last six seconds.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        '503': {$ref: '#/components/responses/503'}
  /metrics:
    get:
      tags: [Operations]
      operationId: get_metrics
      summary: Metrics for Prometheus
      description: They cover the whole cluster, and name no owner.
      security:
      - key: []
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema: {type: string, format: binary}
        '401': {$ref: '#/components/responses/401'}
        '403': {$ref: '#/components/responses/403'}
        '422': {$ref: '#/components/responses/422'}
        '503': {$ref: '#/components/responses/503'}
  /:
    get:
      tags: [Pages]
      operationId: get_page
      summary: The page for people
      responses:
        '200':
          description: OK
          content:
            text/html:
              schema: {type: string, format: binary}
  /docs:
    get:
      tags: [Pages]
      operationId: get_docs
      summary: This description, to read
      responses:
        '200':
          description: OK
          content:
            text/html:
              schema: {type: string, format: binary}
  /openapi.yaml:
    get:
      tags: [Pages]
      operationId: get_openapi
      summary: This description
      responses:
        '200':
          description: OK
          content:
            application/yaml:
              schema: {type: string, format: binary}
  /openapi.json:
    get:
      tags: [Pages]
      operationId: get_openapi_as_json
      summary: This description, as JSON
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                additionalProperties: {}
  /libraries/{name}:
    get:
      tags: [Pages]
      operationId: get_library
      summary: A library that the pages use
      description: They are installed with Auxo, so the pages load nothing from elsewhere.
      parameters:
      - name: name
        in: path
        required: true
        schema: {type: string}
        description: A name from the job's `links`.
      responses:
        '200':
          description: OK
          content:
            text/javascript:
              schema: {type: string, format: binary}
            text/css:
              schema: {type: string, format: binary}
        '404': {$ref: '#/components/responses/404'}
components:
  schemas:
    ChartJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        method:
          type: string
          enum: [lmsz, lms]
          description: 'LMSz adjusts a baseline; LMS needs none, but a large sample. Default: `"lmsz"`.'
          x-default: lmsz
        baseline: {type: string, minLength: 1, maxLength: 1000, description: 'The table that LMSz adjusts:
            built in, or uploaded. Default: `"uk-who"`.', x-default: uk-who}
        measures:
          type: [array, 'null']
          minItems: 1
          maxItems: 20
          description: What to chart. By default, every measure in the data.
          items: {type: string, minLength: 1, maxLength: 200}
          x-default: null
        group_by:
          type: [string, 'null']
          description: A column, such as the gene, whose every value gets its own charts.
          x-default: null
        subgroup_by:
          type: [string, 'null']
          description: A second column, such as a variant class. One row of a child can give its class.
          x-default: null
        criterion:
          type: string
          enum: [bayes, bic, aic]
          description: 'Average over smooth curves; or choose one of the paper''s models, by BIC or AIC.
            Default: `"bayes"`.'
          x-default: bayes
        clean:
          type: [boolean, 'null']
          description: Leave out recording errors, judging each child against its own group. It is true
            by default, but for LMSz by BIC or AIC, which has the paper's rule for outliers.
          x-default: null
        splines: {type: boolean, description: 'With BIC or AIC, also try a mean that curves. Default:
            `false`.', x-default: false}
        repeated_measures:
          type: string
          enum: [adjust, independent]
          description: 'Whether to allow for one child''s visits being alike, which needs an `id` column.
            Default: `"adjust"`.'
          x-default: adjust
        joins:
          type: string
          enum: [bridge, keep]
          description: 'Whether to smooth away steps in the baseline. Default: `"bridge"`.'
          x-default: bridge
        outlier_z: {type: number, minimum: 2.0, maximum: 1000.0, description: 'With BIC or AIC, drop rows
            this many SDs from their group''s mean. Default: `3.5`.', x-default: 3.5}
        specificity_runs: {type: integer, minimum: 0, maximum: 1000000, description: 'Simulate this many
            healthy cohorts per chart, and count the false findings. Default: `0`.', x-default: 0}
        seed: {type: integer, minimum: 0, maximum: 4294967295, description: 'Seeds every random draw.
            Default: `0`.', x-default: 0}
      additionalProperties: false
    ComparisonJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        measure: {type: string, minLength: 1, maxLength: 200, description: 'What was measured, such as
            `height`, or the name of any numeric column. Default: `"height"`.', x-default: height}
        models:
          type: array
          minItems: 1
          maxItems: 20
          description: 'The models to compare. Default: `[{"type":"lme","name":"lme","knots_months":null,"residual_correlation_in_prediction":true},{"type":"fpca","name":"fpca","mean_basis_size":15,"covariance_basis_size":12,"variance_explained":1.0},{"type":"fcr","name":"fcr","mean_basis_size":15,"covariance_basis_size":12,"variance_explained":1.0,"covariates":[]},{"type":"gp","name":"gp","scale":"auto","noise_df":20.0,"correct_age":true}]`.'
          items:
            description: A model's type, or `{type, name, ...options}`.
            anyOf:
            - type: string
              enum: [lme, fpca, fcr, gp]
            - {$ref: '#/components/schemas/LmeOptions'}
            - {$ref: '#/components/schemas/FpcaOptions'}
            - {$ref: '#/components/schemas/FcrOptions'}
            - {$ref: '#/components/schemas/GpOptions'}
          x-default:
          - {type: lme, name: lme, knots_months: null, residual_correlation_in_prediction: true}
          - {type: fpca, name: fpca, mean_basis_size: 15, covariance_basis_size: 12, variance_explained: 1.0}
          - type: fcr
            name: fcr
            mean_basis_size: 15
            covariance_basis_size: 12
            variance_explained: 1.0
            covariates: []
          - {type: gp, name: gp, scale: auto, noise_df: 20.0, correct_age: true}
        scenarios:
          type: [array, 'null']
          description: 'Which visits to hold out. Default: all four ways, or none if there are `splits`.'
          items:
            type: string
            enum: [forward, backward, in_range, new_individual]
          x-default: null
        fractions:
          type: array
          minItems: 1
          maxItems: 20
          description: 'The shares of visits to hold out; of children, for `new_individual`. Default:
            `[0.2]`.'
          items: {type: number, minimum: 0.0, maximum: 1.0}
          x-default: [0.2]
        repeats: {type: integer, minimum: 1, maximum: 100000, description: 'How many times each scenario
            is drawn. Default: `1`.', x-default: 1}
        splits:
          type: array
          maxItems: 100
          description: Columns that hold `fit`, `given` or `test`, each run as a scenario of its name.
          items: {type: string}
          x-default: []
        age_strata_months:
          type: [array, 'null']
          minItems: 1
          maxItems: 50
          description: 'The edges of the strata for aMSE. Default: every six months for infants.'
          items: {type: number, minimum: 0.0, maximum: 1500.0}
          x-default: null
        velocity_window_months:
          type: [array, 'null']
          minItems: 2
          maxItems: 2
          description: 'The ages between which wMSE takes velocity. Default: 3 and 12, or else all.'
          items: {type: number, minimum: 0.0, maximum: 1500.0}
          x-default: null
        weights:
          type: [string, 'null']
          description: A column by which wMSE multiplies, in place of 1 / velocity quartile.
          x-default: null
        rank_by:
          type: string
          enum: [mse, nmse, wmse]
          description: 'The metric of the ranking. Default: `"mse"`.'
          x-default: mse
        clean: {type: boolean, description: 'Leave recording errors out of what models learn from. Test
            values are never judged. Default: `false`.', x-default: false}
        seed: {type: integer, minimum: 0, maximum: 4294967295, description: 'Seeds every random draw.
            Default: `0`.', x-default: 0}
      additionalProperties: false
    ModelJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        measure: {type: string, minLength: 1, maxLength: 200, description: 'What was measured, such as
            `height`, or the name of any numeric column. Default: `"height"`.', x-default: height}
        model:
          description: 'A model''s type, or `{type, name, ...options}`. Default: `{"type":"gp","name":"gp","scale":"auto","noise_df":20.0,"correct_age":true}`.'
          anyOf:
          - type: string
            enum: [lme, fpca, fcr, gp]
          - {$ref: '#/components/schemas/LmeOptions'}
          - {$ref: '#/components/schemas/FpcaOptions'}
          - {$ref: '#/components/schemas/FcrOptions'}
          - {$ref: '#/components/schemas/GpOptions'}
          x-default: {type: gp, name: gp, scale: auto, noise_df: 20.0, correct_age: true}
        clean: {type: boolean, description: 'Leave out values that are judged to be recording errors.
            Default: `true`.', x-default: true}
      additionalProperties: false
    PublishedLoadings:
      type: object
      properties:
        sex:
          type: string
          enum: [female, male]
          description: Whose they are.
        ages_years:
          type: array
          minItems: 2
          maxItems: 60
          description: The ages of the loadings.
          items: {type: number, minimum: -0.5, maximum: 120.0}
        loadings:
          type: array
          minItems: 1
          maxItems: 60
          description: For each component, its loading at each age.
          items:
            type: array
            minItems: 2
            maxItems: 60
            items: {type: number, minimum: -10.0, maximum: 10.0}
        sd:
          type: array
          minItems: 1
          maxItems: 60
          description: The SD of each component's coefficient.
          items: {type: number, minimum: 1.0e-06, maximum: 100.0}
        mean:
          type: [array, 'null']
          minItems: 2
          maxItems: 60
          description: The mean z at each age; zero if absent.
          items: {type: number, minimum: -10.0, maximum: 10.0}
          x-default: null
      required: [ages_years, loadings, sd, sex]
      additionalProperties: false
    StandardJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        measurement_error:
          type: [number, 'null']
          minimum: 0.001
          maximum: 50.0
          description: 'The SD of one measurement, in the measure''s unit. A screening takes its standard''s.
            Else: height 0.5 cm, BMI 3%, weight 2%, head circumference 0.3 cm, and 0.15 of the reference''s
            SD for any other measure.'
          x-default: null
        error_column:
          type: [string, 'null']
          description: The column with each measurement's own error; `measurement_error`, if there is
            one.
          x-default: null
        clean: {type: boolean, description: 'Leave out values that seem to be recording errors. Default:
            `true`.', x-default: true}
        measure: {type: string, minLength: 1, maxLength: 200, description: 'What was measured, such as
            `height`, or the name of any numeric column. Default: `"height"`.', x-default: height}
        reference: {type: string, minLength: 1, maxLength: 1000, description: 'The LMS reference that
            gives z-scores. Default: `"uk-who"`.', x-default: uk-who}
        ages_years:
          type: [array, 'null']
          minItems: 2
          maxItems: 60
          description: The ages of the components; by default, as covered.
          items: {type: number, minimum: -0.5, maximum: 120.0}
          x-default: null
        components:
          type: [integer, 'null']
          minimum: 1
          maximum: 60
          description: How many to keep; by default, enough to leave only the measurement error.
          x-default: null
        bandwidth_years: {type: number, minimum: 0.0, maximum: 10.0, description: 'Of the kernel that
            smooths each curve, as in R''s ksmooth. 0 does not smooth. Default: `1.5`.', x-default: 1.5}
        published:
          type: [array, 'null']
          minItems: 1
          maxItems: 2
          description: Published loadings, one entry per sex, in place of a cohort.
          items: {$ref: '#/components/schemas/PublishedLoadings'}
          x-default: null
        seed: {type: integer, minimum: 0, maximum: 4294967295, description: 'Seeds every random draw.
            Default: `0`.', x-default: 0}
      additionalProperties: false
    NormTerms:
      type: object
      properties:
        strata:
          type: array
          maxItems: 5
          description: 'Columns that split the cohort: each stratum gets its own curves. Default: `["sex"]`.'
          items: {type: string, minLength: 1, maxLength: 200}
          x-default: [sex]
        covariates:
          type: array
          maxItems: 12
          description: Columns to adjust for, such as `weight_kg`.
          items: {type: string, minLength: 1, maxLength: 200}
          x-default: []
      additionalProperties: false
    NormJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        outcome: {type: string, minLength: 1, maxLength: 200, description: The numeric column to build
            a norm for.}
        strata:
          type: array
          maxItems: 5
          description: 'Columns that split the cohort: each stratum gets its own curves. Default: `["sex"]`.'
          items: {type: string, minLength: 1, maxLength: 200}
          x-default: [sex]
        covariates:
          type: array
          maxItems: 12
          description: Columns to adjust for, such as `weight_kg`.
          items: {type: string, minLength: 1, maxLength: 200}
          x-default: []
        categorical:
          type: array
          maxItems: 100
          description: Covariates whose numbers are only codes, such as a Tanner stage from 1 to 5.
          items: {type: string, minLength: 1, maxLength: 200}
          x-default: []
        compare:
          type: array
          maxItems: 12
          description: Other models, each with `strata` and `covariates`, to set beside this one.
          items: {$ref: '#/components/schemas/NormTerms'}
          x-default: []
        smoothing: {type: number, minimum: 0.0, maximum: 1000000.0, description: 'λ of the smoothing splines,
            on age in years. More gives straighter curves. Default: `1.0`.', x-default: 1.0}
        curved: {type: boolean, description: 'Let a covariate''s effect curve where cross-validation supports
            it. The paper''s effects are straight. Default: `true`.', x-default: true}
        skewed: {type: boolean, description: 'Let scores allow for skewness, long tails and an SD that
            follows build, where the data show them. The paper''s distributions are Normal, with one SD
            for all builds. Default: `true`.', x-default: true}
        centre: {type: boolean, description: 'Take intercepts at each stratum''s mean covariates. The
            paper takes them at zero. Default: `true`.', x-default: true}
        outlier_z: {type: number, minimum: 3.0, maximum: 1000000000000.0, description: 'Leave out rows
            with a value this many robust SDs from the median for its age. Default: `10.0`.', x-default: 10.0}
        builds:
          type: array
          maxItems: 60
          description: Rows of sex, age, strata and covariates to show the expected distribution for.
          items:
            type: object
            additionalProperties: {}
          x-default: []
        seed: {type: integer, minimum: 0, maximum: 4294967295, description: 'Seeds every random draw.
            Default: `0`.', x-default: 0}
      required: [outcome]
      additionalProperties: false
    ZScoresJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        group:
          type: [string, 'null']
          maxLength: 1000
          description: The group of the reference, such as a gene, for every row.
          x-default: null
        group_by:
          type: [string, 'null']
          description: The column that holds each row's group, for rows of several groups.
          x-default: null
        subgroup:
          type: [string, 'null']
          maxLength: 1000
          description: The class within the group, such as a kind of variant.
          x-default: null
        subgroup_by:
          type: [string, 'null']
          description: The column that holds each row's class.
          x-default: null
        reference: {type: string, minLength: 1, maxLength: 1000, description: 'A built-in or named reference,
            or the id of a chart or norm job. Default: `"uk-who"`.', x-default: uk-who}
        measures:
          type: [array, 'null']
          minItems: 1
          maxItems: 50
          description: 'Measures or numeric columns to score. Default: height, weight, BMI, head circumference,
            and any other that the data and the reference both hold, except `weight_for_height`.'
          items: {type: string, minLength: 1, maxLength: 200}
          x-default: null
        gestation_correction:
          type: [string, 'null']
          enum: [always, preterm, never, null]
          description: 'When age is corrected. Default: the reference''s own rule.'
          x-default: null
        clean: {type: boolean, description: 'Flag as `suspect` the values that look like errors. No score
            is removed. Default: `false`.', x-default: false}
        keep:
          type: array
          maxItems: 100
          description: Columns to copy to each score.
          items: {type: string}
          x-default: []
      additionalProperties: false
    ZScoresRequest:
      type: object
      properties:
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        group:
          type: [string, 'null']
          maxLength: 1000
          description: The group of the reference, such as a gene, for every row.
          x-default: null
        group_by:
          type: [string, 'null']
          description: The column that holds each row's group, for rows of several groups.
          x-default: null
        subgroup:
          type: [string, 'null']
          maxLength: 1000
          description: The class within the group, such as a kind of variant.
          x-default: null
        subgroup_by:
          type: [string, 'null']
          description: The column that holds each row's class.
          x-default: null
        reference: {type: string, minLength: 1, maxLength: 1000, description: 'A built-in or named reference,
            or the id of a chart or norm job. Default: `"uk-who"`.', x-default: uk-who}
        measures:
          type: [array, 'null']
          minItems: 1
          maxItems: 50
          description: 'Measures or numeric columns to score. Default: height, weight, BMI, head circumference,
            and any other that the data and the reference both hold, except `weight_for_height`.'
          items: {type: string, minLength: 1, maxLength: 200}
          x-default: null
        gestation_correction:
          type: [string, 'null']
          enum: [always, preterm, never, null]
          description: 'When age is corrected. Default: the reference''s own rule.'
          x-default: null
        clean: {type: boolean, description: 'Flag as `suspect` the values that look like errors. No score
            is removed. Default: `false`.', x-default: false}
        keep:
          type: array
          maxItems: 100
          description: Columns to copy to each score.
          items: {type: string}
          x-default: []
      additionalProperties: false
    PredictionsJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        model: {type: string, minLength: 1, maxLength: 1000, description: The fitted model to predict
            from.}
        ages_years:
          type: array
          minItems: 1
          maxItems: 1000
          description: The ages to predict at, since birth.
          items: {type: number, minimum: -1000.0, maximum: 1000.0}
        level: {type: number, minimum: 0.01, maximum: 0.9999, description: 'The chance that a new measurement
            falls inside its interval. Default: `0.95`.', x-default: 0.95}
        clean: {type: boolean, description: 'Leave out values that are judged to be recording errors.
            Default: `true`.', x-default: true}
        withhold_unusual: {type: boolean, description: 'Give no prediction over two years ahead for growth
            that the model finds unusual. Default: `true`.', x-default: true}
      required: [ages_years, model]
      additionalProperties: false
    PredictionsRequest:
      type: object
      properties:
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        model: {type: string, minLength: 1, maxLength: 1000, description: The fitted model to predict
            from.}
        ages_years:
          type: array
          minItems: 1
          maxItems: 1000
          description: The ages to predict at, since birth.
          items: {type: number, minimum: -1000.0, maximum: 1000.0}
        level: {type: number, minimum: 0.01, maximum: 0.9999, description: 'The chance that a new measurement
            falls inside its interval. Default: `0.95`.', x-default: 0.95}
        clean: {type: boolean, description: 'Leave out values that are judged to be recording errors.
            Default: `true`.', x-default: true}
        withhold_unusual: {type: boolean, description: 'Give no prediction over two years ahead for growth
            that the model finds unusual. Default: `true`.', x-default: true}
      required: [ages_years, model]
      additionalProperties: false
    ScreeningsJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        measurement_error:
          type: [number, 'null']
          minimum: 0.001
          maximum: 50.0
          description: 'The SD of one measurement, in the measure''s unit. A screening takes its standard''s.
            Else: height 0.5 cm, BMI 3%, weight 2%, head circumference 0.3 cm, and 0.15 of the reference''s
            SD for any other measure.'
          x-default: null
        error_column:
          type: [string, 'null']
          description: The column with each measurement's own error; `measurement_error`, if there is
            one.
          x-default: null
        clean: {type: boolean, description: 'Leave out values that seem to be recording errors. Default:
            `true`.', x-default: true}
        standard: {type: string, minLength: 1, maxLength: 1000, description: 'The built-in `healthy`,
            a named standard, or a standard job''s id. Default: `"healthy"`.', x-default: healthy}
        test:
          type: string
          enum: [calibrated, fdr]
          description: '`calibrated` compares with healthy children seen at the same ages; `fdr` is the
            paper''s. Default: `"calibrated"`.'
          x-default: calibrated
        alpha: {type: number, minimum: 1.0e-06, maximum: 0.5, description: 'The share of healthy children
            that may be called unusual. Default: `0.05`.', x-default: 0.05}
        measure:
          type: [string, 'null']
          minLength: 1
          maxLength: 200
          description: 'What the built-in standard screens: by default, `height`. Others have their own.'
          x-default: null
      additionalProperties: false
    ScreeningsRequest:
      type: object
      properties:
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        measurement_error:
          type: [number, 'null']
          minimum: 0.001
          maximum: 50.0
          description: 'The SD of one measurement, in the measure''s unit. A screening takes its standard''s.
            Else: height 0.5 cm, BMI 3%, weight 2%, head circumference 0.3 cm, and 0.15 of the reference''s
            SD for any other measure.'
          x-default: null
        error_column:
          type: [string, 'null']
          description: The column with each measurement's own error; `measurement_error`, if there is
            one.
          x-default: null
        clean: {type: boolean, description: 'Leave out values that seem to be recording errors. Default:
            `true`.', x-default: true}
        standard: {type: string, minLength: 1, maxLength: 1000, description: 'The built-in `healthy`,
            a named standard, or a standard job''s id. Default: `"healthy"`.', x-default: healthy}
        test:
          type: string
          enum: [calibrated, fdr]
          description: '`calibrated` compares with healthy children seen at the same ages; `fdr` is the
            paper''s. Default: `"calibrated"`.'
          x-default: calibrated
        alpha: {type: number, minimum: 1.0e-06, maximum: 0.5, description: 'The share of healthy children
            that may be called unusual. Default: `0.05`.', x-default: 0.05}
        measure:
          type: [string, 'null']
          minLength: 1
          maxLength: 200
          description: 'What the built-in standard screens: by default, `height`. Others have their own.'
          x-default: null
      additionalProperties: false
    CleaningJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        group_by:
          type: [string, 'null']
          description: The column that holds each row's group, such as a gene. Children are then judged
            against the course of their own group, as in a chart job.
          x-default: null
        keep:
          type: array
          maxItems: 100
          description: Columns to copy to each measurement.
          items: {type: string}
          x-default: []
      additionalProperties: false
    CleaningRequest:
      type: object
      properties:
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        group_by:
          type: [string, 'null']
          description: The column that holds each row's group, such as a gene. Children are then judged
            against the course of their own group, as in a chart job.
          x-default: null
        keep:
          type: array
          maxItems: 100
          description: Columns to copy to each measurement.
          items: {type: string}
          x-default: []
      additionalProperties: false
    AssessmentsJobRequest:
      type: object
      properties:
        label:
          type: [string, 'null']
          maxLength: 200
          description: 'A name for people, which lists and reports show. Default: a form''s file name;
            for a job, its dataset''s label, its kind, its measure and its size.'
          x-default: null
        expires_in_days:
          type: [number, 'null']
          minimum: 0.0
          maximum: 36500.0
          description: 'Delete it this long after the upload, or after the job ends. Default: never. A
            job''s result holds values too, so give each job its own.'
          x-default: null
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        group:
          type: [string, 'null']
          maxLength: 1000
          description: The group of the reference, such as a gene, for every row.
          x-default: null
        group_by:
          type: [string, 'null']
          description: The column that holds each row's group, for rows of several groups.
          x-default: null
        subgroup:
          type: [string, 'null']
          maxLength: 1000
          description: The class within the group, such as a kind of variant.
          x-default: null
        subgroup_by:
          type: [string, 'null']
          description: The column that holds each row's class.
          x-default: null
        reference: {type: string, minLength: 1, maxLength: 1000, description: 'A built-in or named reference,
            or the id of a chart job. Default: `"uk-who"`.', x-default: uk-who}
        reference_by:
          type: [string, 'null']
          description: The column that names each child's reference. An empty cell takes `reference`,
            an unknown name gives that child no verdict, and a table ignores the child's group.
          x-default: null
        alpha: {type: number, minimum: 1.0e-06, maximum: 0.5, description: 'The share of healthy children
            that may be called unusual. Default: `0.05`.', x-default: 0.05}
        since:
          type: [string, 'null']
          description: List only children measured on this date or later, as 2025-01-31.
          x-default: null
        keep:
          type: array
          maxItems: 100
          description: Columns to copy to each child and measurement.
          items: {type: string}
          x-default: []
        clean: {type: boolean, description: 'Leave out values that seem to be recording errors. Default:
            `true`.', x-default: true}
      additionalProperties: false
    AssessmentsRequest:
      type: object
      properties:
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
        group:
          type: [string, 'null']
          maxLength: 1000
          description: The group of the reference, such as a gene, for every row.
          x-default: null
        group_by:
          type: [string, 'null']
          description: The column that holds each row's group, for rows of several groups.
          x-default: null
        subgroup:
          type: [string, 'null']
          maxLength: 1000
          description: The class within the group, such as a kind of variant.
          x-default: null
        subgroup_by:
          type: [string, 'null']
          description: The column that holds each row's class.
          x-default: null
        reference: {type: string, minLength: 1, maxLength: 1000, description: 'A built-in or named reference,
            or the id of a chart job. Default: `"uk-who"`.', x-default: uk-who}
        reference_by:
          type: [string, 'null']
          description: The column that names each child's reference. An empty cell takes `reference`,
            an unknown name gives that child no verdict, and a table ignores the child's group.
          x-default: null
        alpha: {type: number, minimum: 1.0e-06, maximum: 0.5, description: 'The share of healthy children
            that may be called unusual. Default: `0.05`.', x-default: 0.05}
        since:
          type: [string, 'null']
          description: List only children measured on this date or later, as 2025-01-31.
          x-default: null
        keep:
          type: array
          maxItems: 100
          description: Columns to copy to each child and measurement.
          items: {type: string}
          x-default: []
        clean: {type: boolean, description: 'Leave out values that seem to be recording errors. Default:
            `true`.', x-default: true}
      additionalProperties: false
    PublishRequest:
      type: object
      properties:
        job:
          type: [string, 'null']
          description: The id of a chart, norm, standard or model job.
          x-default: null
        version:
          type: [integer, 'null']
          minimum: 1
          maximum: 9007199254740992
          description: 'In place of `job`: an earlier version to make current again.'
          x-default: null
        group:
          type: [string, 'null']
          description: Publish only this group.
          x-default: null
        min_children:
          type: [integer, 'null']
          minimum: 1
          description: 'What rests on fewer children is listed and left out. Default: 5.'
          x-default: null
        hide_small_changes: {type: boolean, description: 'A chart that gained or lost fewer than five
            children keeps its last shape and takes the new level and spread, so that the two versions
            do not show those children''s ages. Default: `true`.', x-default: true}
        note:
          type: [string, 'null']
          minLength: 0
          maxLength: 1000
          description: Kept with the version, and shown to every reader. It must name no patient.
          x-default: null
      additionalProperties: false
    PlotRequest:
      type: object
      properties:
        columns:
          type: object
          description: Maps the data's own headers to Auxo's column names; to `keep`, for a column with
            no role; or to `ignore`, for one that is not to be stored.
          additionalProperties:
            type: string
            enum: [id, sex, birth_date, date, source_id, measure, value, unit, position, oedema, age,
              age_years, age_months, age_weeks, age_days, age_unit, gestation, gestation_weeks, gestation_days,
              mother_height_cm, mother_height_m, mother_height_mm, mother_height_in, mother_height_ft,
              father_height_cm, father_height_m, father_height_mm, father_height_in, father_height_ft,
              height, height_cm, height_m, height_mm, height_in, height_ft, height_unit, standing_height,
              standing_height_cm, standing_height_m, standing_height_mm, standing_height_in, standing_height_ft,
              lying_length, lying_length_cm, lying_length_m, lying_length_mm, lying_length_in, lying_length_ft,
              weight, weight_kg, weight_g, weight_lb, weight_oz, weight_unit, bmi, head_circumference,
              head_circumference_cm, head_circumference_m, head_circumference_mm, head_circumference_in,
              head_circumference_unit, sitting_height, sitting_height_cm, sitting_height_m, sitting_height_mm,
              sitting_height_in, sitting_height_unit, arm_circumference, arm_circumference_cm, arm_circumference_m,
              arm_circumference_mm, arm_circumference_in, arm_circumference_unit, keep, ignore]
          x-default: {}
          maxProperties: 1000
        sex_codes:
          type: object
          description: Maps codes in the sex column, such as 1 and 2, to `male`, `female` or `unknown`.
          additionalProperties:
            type: string
            enum: [female, male, unknown]
          x-default: {}
          maxProperties: 100
        date_order:
          type: [string, 'null']
          enum: [dmy, mdy, ymd, null]
          description: The order of day, month and year in dates such as 01/02/2024.
          x-default: null
        decimal_mark:
          type: [string, 'null']
          enum: [point, comma, null]
          description: The decimal mark in numbers such as 3,250.
          x-default: null
        ages:
          type: [string, 'null']
          enum: [exact, completed, null]
          description: 'Whether ages in whole weeks, months or years are `exact`, or `completed`: cut
            short, so that half a unit is added.'
          x-default: null
        sheet:
          type: [string, 'null']
          description: The name of the workbook's sheet to read, or * for all with the same columns.
          x-default: null
        header_row:
          type: [integer, 'null']
          minimum: 1
          maximum: 100
          description: The line of the file that holds the headers, counted from 1.
          x-default: null
        encoding:
          type: [string, 'null']
          enum: [utf-8, utf-16-le, utf-16-be, cp1250, cp1251, cp1252, cp1253, cp1254, cp1255, cp1256,
            cp1257, cp850, mac-roman, cp932, cp949, cp950, gb18030, null]
          description: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
          x-default: null
        fhir_statuses:
          type: [array, 'null']
          minItems: 1
          maxItems: 10
          description: The statuses of FHIR Observations to use. By default final, amended and corrected,
            and unknown for a patient who has no other.
          items:
            type: string
            enum: [final, amended, corrected, preliminary, registered, unknown]
          x-default: null
        fhir_incomplete:
          type: [string, 'null']
          enum: [accept, null]
          description: Set to `accept` to read a FHIR search or export of which a part is missing.
          x-default: null
        check_units: {type: boolean, description: 'Refuse a column whose values as a whole contradict
            its unit. Default: `true`.', x-default: true}
        dataset: {type: string, description: The id of an uploaded dataset. Give this or `data`.}
        data:
          type: array
          description: Rows, as objects whose keys are column names.
          items:
            type: object
            additionalProperties: {}
      additionalProperties: false
    LmeOptions:
      title: LmeOptions
      description: A cubic spline in age plus sex, a random intercept and slope, and CAR(1) errors.
      type: object
      properties:
        type: {const: lme}
        name: {type: string, minLength: 1, maxLength: 40}
        knots_months:
          description: 'The spline''s knots. Default: 3, 6, 12, 18 for infants, else quantiles.'
          anyOf:
          - type: array
            items: {type: number, minimum: 0, maximum: 1500}
            maxItems: 20
          - {type: 'null'}
          x-default: null
        residual_correlation_in_prediction: {description: 'If false, predict from the intercept and slope
            only, as nlme does. Default: `true`.', type: boolean, x-default: true}
      required: [type]
      additionalProperties: false
    FpcaOptions:
      title: FpcaOptions
      description: A smooth mean and a smooth covariance, by sparse FACE.
      type: object
      properties:
        type: {const: fpca}
        name: {type: string, minLength: 1, maxLength: 40}
        mean_basis_size: {description: 'Cubic B-splines for the mean. Default: `15`.', type: integer,
          minimum: 4, maximum: 40, x-default: 15}
        covariance_basis_size: {description: 'Cubic B-splines along each side of the covariance. Default:
            `12`.', type: integer, minimum: 4, maximum: 20, x-default: 12}
        variance_explained: {description: 'The share of variance that the components keep. Default: `1.0`.',
          type: number, minimum: 0.5, maximum: 1, x-default: 1.0}
      required: [type]
      additionalProperties: false
    FcrOptions:
      title: FcrOptions
      description: As `fpca`, with sex and covariates in the mean, and a joint refit by REML.
      type: object
      properties:
        type: {const: fcr}
        name: {type: string, minLength: 1, maxLength: 40}
        mean_basis_size: {description: 'Cubic B-splines for the mean. Default: `15`.', type: integer,
          minimum: 4, maximum: 40, x-default: 15}
        covariance_basis_size: {description: 'Cubic B-splines along each side of the covariance. Default:
            `12`.', type: integer, minimum: 4, maximum: 20, x-default: 12}
        variance_explained: {description: 'The share of variance that the components keep. Default: `1.0`.',
          type: number, minimum: 0.5, maximum: 1, x-default: 1.0}
        covariates:
          description: Columns that shift the mean, beside sex.
          type: array
          items: {type: string}
          maxItems: 10
          x-default: []
      required: [type]
      additionalProperties: false
    GpOptions:
      title: GpOptions
      description: The Gaussian process's options.
      type: object
      properties:
        type: {const: gp}
        name: {type: string, minLength: 1, maxLength: 40}
        scale:
          description: 'The scale of the model. `auto` is log for weight and BMI. Default: `"auto"`.'
          enum: [auto, linear, log]
          x-default: auto
        noise_df: {description: 'Degrees of freedom of the t noise. Fewer discount outliers sooner. Default:
            `20.0`.', type: number, minimum: 3, maximum: 1000, x-default: 20.0}
        correct_age: {description: 'Count age from 40 weeks for a birth before 37 weeks. Default: `true`.',
          type: boolean, x-default: true}
      required: [type]
      additionalProperties: false
    Numbers:
      description: Numbers or booleans, or lists of them. Null stands where there is no value.
      type: array
      items: {}
    Fault:
      description: One thing that is wrong, at a request's `field` (a dotted path) or a `row` and `column`.
      type: object
      required: [reason, message, field, row, column, file, line]
      properties:
        reason: {type: string}
        message: {type: string}
        field:
          type: [string, 'null']
        row:
          type: [integer, 'null']
        column:
          type: [string, 'null']
        file:
          type: [string, 'null']
        line:
          type: [integer, 'null']
    Column:
      description: 'How one column of the file was understood.


        `role` is its name in the API, such as `height_cm`, or `ignore`; null if it was only kept.

        Of a kept column, `numeric` tells whether it holds mostly numbers.'
      type: object
      required: [name, role, unit, numeric]
      properties:
        name: {type: string}
        role:
          type: [string, 'null']
        unit:
          type: [string, 'null']
        numeric:
          type: [boolean, 'null']
    Question:
      description: 'What a file leaves open. Send it again with `option` set to one of `choices`.


        Where the option is a map, the choice goes under `key`. Where `role` is given instead, the

        choices are headers, and the chosen one is mapped to that role.'
      type: object
      required: [option, key, prompt, choices, role]
      properties:
        option: {type: string}
        key:
          type: [string, 'null']
        prompt: {type: string}
        choices:
          type: array
          items: {type: string}
        role:
          type: [string, 'null']
    Problem:
      description: 'RFC 9457. Where a file was refused, `columns` tells how its headers were understood.


        `questions` are what the file leaves open, each with the option that answers it.'
      type: object
      required: [type, title, status, detail, errors, request_id, columns, questions]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        errors:
          type: array
          items: {$ref: '#/components/schemas/Fault'}
        request_id:
          type: [string, 'null']
        columns:
          anyOf:
          - type: array
            items: {$ref: '#/components/schemas/Column'}
          - {type: 'null'}
        questions:
          anyOf:
          - type: array
            items: {$ref: '#/components/schemas/Question'}
          - {type: 'null'}
      examples:
      - type: urn:auxo:problem:invalid-input
        title: Unprocessable Entity
        status: 422
        detail: '`criterion`: It must be one of bayes, bic, aic.'
        request_id: 9c1d5e7a3b2f4c68
        columns: null
        errors:
        - {reason: invalid_option, message: '`criterion`: It must be one of bayes, bic, aic.', field: criterion,
          row: null, column: null, file: null, line: null}
        questions: null
    Notice:
      description: A stable code, and a message for people.
      type: object
      required: [code, message]
      properties:
        code: {type: string}
        message: {type: string}
    Unusable:
      description: The measurements with one reason. `row`, `file` and `line` are those of the first.
      type: object
      required: [reason, message, count, row, file, line]
      properties:
        reason: {type: string}
        message: {type: string}
        count: {type: integer}
        row: {type: integer}
        file:
          type: [string, 'null']
        line:
          type: [integer, 'null']
    Dataset:
      description: 'Measurements as they were read. `columns` tells how each was understood.


        `usable` counts the measurements of each measure, and `unusable` the others by reason. Like

        `boys` and `girls`, they are null for a dataset that version 0.1 stored.'
      type: object
      required: [id, label, rows, children, measures, columns, notices, created_at, expires_at, boys,
        girls, usable, unusable]
      properties:
        id: {type: string}
        label:
          type: [string, 'null']
        rows: {type: integer}
        children: {type: integer}
        measures:
          type: array
          items: {type: string}
        columns:
          type: array
          items: {$ref: '#/components/schemas/Column'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        created_at: {type: string, format: date-time}
        expires_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
        boys:
          type: [integer, 'null']
        girls:
          type: [integer, 'null']
        usable:
          anyOf:
          - type: object
            additionalProperties: {type: integer}
          - {type: 'null'}
        unusable:
          anyOf:
          - type: array
            items: {$ref: '#/components/schemas/Unusable'}
          - {type: 'null'}
      examples:
      - rows: 176
        children: 90
        boys: 50
        girls: 40
        usable: {height: 176, weight: 176, bmi: 176, head_circumference: 176}
        unusable: []
        id: dataset_5f0c2a9be1d34c7a8e6b1f20
        label: cohort.csv
        measures: [height, weight]
        columns:
        - {name: gene, role: null, unit: null, numeric: false}
        notices: []
        created_at: '2027-01-02T09:30:00.125Z'
        expires_at: null
    DatasetPage:
      description: Newest first. `next` is the path of the next page.
      type: object
      required: [items, next]
      properties:
        items:
          type: array
          items: {$ref: '#/components/schemas/Dataset'}
        next:
          type: [string, 'null']
    Links:
      description: Paths. Those of the result answer 409 until the job has succeeded.
      type: object
      required: [self, cancel, result, report, tables, figures]
      properties:
        self: {type: string}
        cancel: {type: string}
        result: {type: string}
        report: {type: string}
        tables:
          type: object
          additionalProperties: {type: string}
        figures:
          type: object
          additionalProperties: {type: string}
    Job:
      description: '`progress` is the share done, from 0 to 1. `dataset` is null if the data came inline.


        `source_labels` has the label of each earlier job that this one works against, by option.'
      type: object
      required: [id, label, kind, dataset, source_labels, status, progress, created_at, started_at, finished_at,
        expires_at, error, links]
      properties:
        id: {type: string}
        label: {type: string}
        kind: {type: string}
        dataset:
          type: [string, 'null']
        source_labels:
          type: object
          additionalProperties: {type: string}
        status:
          enum: [cancelled, failed, queued, running, succeeded]
        progress: {type: number}
        created_at: {type: string, format: date-time}
        started_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
        finished_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
        expires_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
        error:
          anyOf:
          - {$ref: '#/components/schemas/Notice'}
          - {type: 'null'}
        links: {$ref: '#/components/schemas/Links'}
      examples:
      - id: job_5f0c2a9be1d34c7a8e6b1f20
        kind: z-scores
        dataset: dataset_5f0c2a9be1d34c7a8e6b1f20
        status: queued
        progress: 0
        created_at: '2027-01-02T09:30:00.125Z'
        started_at: null
        finished_at: null
        expires_at: null
        error: null
        label: 'cohort.csv: z-scores, height, 176 rows'
        source_labels: {}
        links:
          self: /v1/jobs/job_5f0c2a9be1d34c7a8e6b1f20
          cancel: /v1/jobs/job_5f0c2a9be1d34c7a8e6b1f20/cancel
          result: /v1/jobs/job_5f0c2a9be1d34c7a8e6b1f20/result
          report: /v1/jobs/job_5f0c2a9be1d34c7a8e6b1f20/report
          tables: {scores: /v1/jobs/job_5f0c2a9be1d34c7a8e6b1f20/tables/scores.csv}
          figures: {}
    ScoreRow:
      description: 'One measurement''s score. `z` is null exactly where there is a `reason`.


        `row` counts data rows from 1, and `source_id` is a FHIR Observation''s id. `value` is as

        measured, and `uncorrected_z` is the score at the age since birth. `flags` may hold `extreme`

        (beyond ±4 SD), `implausible`, `suspect`, `gestation_assumed`, `position_adjusted`,

        `reference_join`, `correction_ends`, `adult`, `subgroup_not_charted`, `beyond_ages_seen`,

        `beyond_covariates_seen`, and the code of each of a chart''s `caveats`.


        A fitted chart adds `baseline_z`, the score on its baseline, and the 95% limits `z_lower` and

        `z_upper`. The CDC adds `percent_of_p95` to a BMI, and weight for height adds `for_height_cm`.

        A norm adds `expected` and `sd` for the child''s age and covariates, and `unadjusted_z`, the

        score for age alone; where the norm is skewed, `z` allows for that. Files add `file` and `line`,

        and FHIR resources add the references `subject` and `derived_from`. Kept columns follow.'
      type: object
      required: [row, id, date, source_id, sex, measure, value, age_years, corrected_age_years, z, centile,
        flags, reason, message]
      properties:
        row: {type: integer}
        id:
          type: [string, 'null']
        date:
          type: [string, 'null']
        source_id:
          type: [string, 'null']
        sex:
          anyOf:
          - enum: [female, male]
          - {type: 'null'}
        measure:
          type: [string, 'null']
        value:
          type: [number, 'null']
        age_years:
          type: [number, 'null']
        corrected_age_years:
          type: [number, 'null']
        z:
          type: [number, 'null']
        centile:
          type: [number, 'null']
        flags:
          type: array
          items: {type: string}
        reason:
          type: [string, 'null']
        message:
          type: [string, 'null']
        group:
          type: [string, 'null']
        subgroup:
          type: [string, 'null']
        uncorrected_z:
          type: [number, 'null']
        baseline_z:
          type: [number, 'null']
        z_lower:
          type: [number, 'null']
        z_upper:
          type: [number, 'null']
        percent_of_p95:
          type: [number, 'null']
        for_height_cm:
          type: [number, 'null']
        expected:
          type: [number, 'null']
        sd:
          type: [number, 'null']
        unadjusted_z:
          type: [number, 'null']
        caveats:
          type: [string, 'null']
        file:
          type: [string, 'null']
        line:
          type: [integer, 'null']
        subject:
          type: [string, 'null']
        derived_from:
          anyOf:
          - type: array
            items: {type: string}
          - {type: 'null'}
    Provenance:
      description: What is needed to get the same numbers again.
      type: object
      required: [kind, version, format, options, seed, input_sha256]
      properties:
        kind: {type: string}
        version: {type: string}
        format: {type: integer}
        options:
          type: object
          additionalProperties: {}
        seed: {type: integer}
        input_sha256: {type: string}
    ZScoresResult:
      description: One score per measurement, in row order.
      type: object
      required: [scores, notices, unused_columns, provenance]
      properties:
        scores:
          type: array
          items: {$ref: '#/components/schemas/ScoreRow'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
      examples:
      - notices: []
        unused_columns: []
        provenance:
          kind: z-scores
          version: 0.1.0
          format: 2
          options:
            group: null
            group_by: null
            subgroup: null
            subgroup_by: null
            reference: uk-who
            measures: null
            gestation_correction: null
            clean: false
            keep: []
          seed: 0
          input_sha256: 20e5d6ae777885ce4f6766856913647c898ed91ce12cec6a224823ad32d7392f
        scores:
        - row: 1
          id: H1
          date: null
          source_id: null
          sex: male
          measure: height
          value: 75.5
          age_years: 1.01
          corrected_age_years: 1.01
          z: -0.1643
          centile: 43.48
          flags: [gestation_assumed]
          reason: null
          message: null
          uncorrected_z: -0.1643
          file: null
          line: 2
    PredictionRow:
      description: 'The median and interval of a new measurement, given `measurements_used` of the child''s.


        `suspect_row` is a value to check: one that is unconfirmed, and was not used; or one that was

        used, and that the model finds very surprising.'
      type: object
      required: [id, sex, age_years, value, lower, upper, measurements_used, suspect_row, reason, message]
      properties:
        id:
          type: [string, 'null']
        sex:
          anyOf:
          - enum: [female, male]
          - {type: 'null'}
        age_years: {type: number}
        value:
          type: [number, 'null']
        lower:
          type: [number, 'null']
        upper:
          type: [number, 'null']
        measurements_used: {type: integer}
        suspect_row:
          type: [integer, 'null']
        reason:
          type: [string, 'null']
        message:
          type: [string, 'null']
    ExcludedRow:
      description: 'A row, or one measurement in it, that was not used. `row` counts data rows from 1.


        `file` names the file and its sheet, and `line` is the row as a spreadsheet shows it.'
      type: object
      required: [row, id, reason, message]
      properties:
        row: {type: integer}
        id:
          type: [string, 'null']
        reason: {type: string}
        message: {type: string}
        sex:
          type: [string, 'null']
        age_years:
          type: [number, 'null']
        measure:
          type: [string, 'null']
        value:
          type: [number, 'null']
        file:
          type: [string, 'null']
        line:
          type: [integer, 'null']
    PredictionsResult:
      description: One prediction per child and age. `excluded` lists the measurements that none drew
        on.
      type: object
      required: [measure, level, predictions, excluded, notices, unused_columns, provenance]
      properties:
        measure: {type: string}
        level: {type: number}
        predictions:
          type: array
          items: {$ref: '#/components/schemas/PredictionRow'}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
      examples:
      - notices:
        - {code: no_random_intercept, message: 'A starting level for each child added nothing to the fit,
            and was left out.'}
        unused_columns: [weight_kg]
        provenance:
          kind: predictions
          version: 0.1.0
          format: 2
          options:
            model: sha256:651f8fca1ca9ad5cce9b375c27427080bf80e08e17a3b06a63eea5aa4997c4d1
            ages_years: [12.0, 16.0]
            level: 0.95
            clean: true
            withhold_unusual: true
          seed: 0
          input_sha256: 20e5d6ae777885ce4f6766856913647c898ed91ce12cec6a224823ad32d7392f
        measure: height
        level: 0.95
        predictions:
        - {id: H1, sex: male, age_years: 12.0, value: 144.6, lower: 143.0, upper: 146.2, measurements_used: 12,
          suspect_row: null, reason: null, message: null}
        excluded:
        - {row: 264, id: H22, reason: unconfirmed, message: 'This latest value is far from what was expected.
            It may be an error or a real change: measure again to tell.', sex: female, age_years: 17.74,
          measure: height, value: 158.6, file: null, line: 265}
    ScreenedMeasurement:
      description: '`residual` is (`value` - `fitted`) / `error`, against the curve of the child''s coefficients.


        A `suspect` one was rejected by cleaning or is unconfirmed. It has no part in the coefficients

        or the curve, and `excluded` gives its reason.'
      type: object
      required: [row, age_years, corrected_age_years, value, z, error, fitted, residual, suspect]
      properties:
        row: {type: integer}
        age_years: {type: number}
        corrected_age_years: {type: number}
        value: {type: number}
        z: {type: number}
        error: {type: number}
        fitted:
          type: [number, 'null']
        residual:
          type: [number, 'null']
        suspect: {type: boolean}
        file:
          type: [string, 'null']
        line:
          type: [integer, 'null']
    ScreenedCurvePoint:
      description: The most likely size at a corrected age, and where 95% of measurements there would
        fall.
      type: object
      required: [age_years, z, z_lower, z_upper, value, lower, upper]
      properties:
        age_years: {type: number}
        z: {type: number}
        z_lower: {type: number}
        z_upper: {type: number}
        value:
          type: [number, 'null']
        lower:
          type: [number, 'null']
        upper:
          type: [number, 'null']
    ScreenedChild:
      description: '`coefficients` are standardised. `description` says what is unusual or left out.


        A child with no usable value has the `reason` of its youngest one.'
      type: object
      required: [id, sex, verdict, p_value, description, reason, message, coefficients, measurements,
        curve]
      properties:
        id: {type: string}
        sex:
          anyOf:
          - enum: [female, male]
          - {type: 'null'}
        verdict:
          anyOf:
          - enum: [remeasure, unusual, usual]
          - {type: 'null'}
        p_value:
          type: [number, 'null']
        description:
          type: [string, 'null']
        reason:
          type: [string, 'null']
        message:
          type: [string, 'null']
        coefficients:
          type: array
          items: {type: number}
        measurements:
          type: array
          items: {$ref: '#/components/schemas/ScreenedMeasurement'}
        curve:
          type: array
          items: {$ref: '#/components/schemas/ScreenedCurvePoint'}
    Convergence:
      description: Whether the search for a model's parameters met its tolerance, and after how many steps.
      type: object
      required: [converged, iterations]
      properties:
        converged: {type: boolean}
        iterations: {type: integer}
    ScreeningResult:
      description: A verdict on each child's whole growth pattern, in the order of their ids.
      type: object
      required: [measure, test, alpha, children, excluded, notices, unused_columns, provenance, convergence]
      properties:
        measure: {type: string}
        test:
          enum: [calibrated, fdr]
        alpha: {type: number}
        children:
          type: array
          items: {$ref: '#/components/schemas/ScreenedChild'}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        convergence:
          anyOf:
          - {$ref: '#/components/schemas/Convergence'}
          - {type: 'null'}
      examples:
      - notices:
        - {code: age_not_covered, message: 'Measurements at ages that the standard does not cover were
            left out: 47.'}
        unused_columns: [weight_kg]
        provenance:
          kind: screenings
          version: 0.1.0
          format: 2
          options: {measurement_error: null, error_column: null, clean: true, standard: 'sha256:65dfbd96aee5dd5febc12630f49e7f8f3314b0a316e9830db23d0425c8c79220',
            test: calibrated, alpha: 0.05, measure: null}
          seed: 0
          input_sha256: 20e5d6ae777885ce4f6766856913647c898ed91ce12cec6a224823ad32d7392f
        measure: height
        test: calibrated
        alpha: 0.05
        children:
        - id: H1
          sex: male
          verdict: usual
          p_value: 0.7343
          description: null
          reason: null
          message: null
          coefficients: [-0.3935, 0.1751]
          measurements:
          - {row: 1, age_years: 1.01, corrected_age_years: 1.01, value: 75.5, z: -0.1643, error: 0.5,
            fitted: 75.28, residual: 0.4409, suspect: false, file: null, line: 2}
          curve:
          - {age_years: 1.0, z: -0.2608, z_lower: -0.8003, z_upper: 0.2788, value: 75.13, lower: 73.85,
            upper: 76.41}
        excluded:
        - {row: 25, id: H3, reason: age_not_covered, message: The standard covers corrected ages of 1
            to 18 years., sex: male, age_years: 0.71, measure: height, value: 71.3, file: null, line: 26}
        convergence: {converged: true, iterations: 1}
    CleanedMeasurement:
      description: 'The judgement of one recorded measurement, whose `value` is never altered.


        `row` counts data rows from 1, and `file` and `line` say where to find it.


        `reason` is null for a kept value. Cleaning''s own reasons are

        `duplicate`, `same_day`, `carried_forward`, `wrong_unit`, `decimal_point`, `swapped`,

        `implausible` and `unconfirmed`; any other is the reader''s. `expected` is what the child''s other

        kept values predict, and `suggested_value` is what was probably meant. Kept columns follow.'
      type: object
      required: [row, id, date, source_id, sex, measure, age_years, value, status, reason, message, expected,
        suggested_value]
      properties:
        row: {type: integer}
        id:
          type: [string, 'null']
        date:
          type: [string, 'null']
        source_id:
          type: [string, 'null']
        sex:
          anyOf:
          - enum: [female, male]
          - {type: 'null'}
        measure:
          type: [string, 'null']
        age_years:
          type: [number, 'null']
        value:
          type: [number, 'null']
        status:
          enum: [kept, rejected, unconfirmed]
        reason:
          type: [string, 'null']
        message:
          type: [string, 'null']
        expected:
          type: [number, 'null']
        suggested_value:
          type: [number, 'null']
        file:
          type: [string, 'null']
        line:
          type: [integer, 'null']
    CleaningCount:
      description: How many measurements of one measure and sex have this status and reason.
      type: object
      required: [measure, sex, status, reason, measurements]
      properties:
        measure:
          type: [string, 'null']
        sex:
          anyOf:
          - enum: [female, male]
          - {type: 'null'}
        status:
          enum: [kept, rejected, unconfirmed]
        reason:
          type: [string, 'null']
        measurements: {type: integer}
    CleaningResult:
      description: One item of `measurements` for each that was recorded, in row order.
      type: object
      required: [measurements, counts, notices, unused_columns, provenance]
      properties:
        measurements:
          type: array
          items: {$ref: '#/components/schemas/CleanedMeasurement'}
        counts:
          type: array
          items: {$ref: '#/components/schemas/CleaningCount'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
      examples:
      - notices: []
        unused_columns: []
        provenance:
          kind: cleaning
          version: 0.1.0
          format: 2
          options:
            group_by: null
            keep: []
          seed: 0
          input_sha256: 20e5d6ae777885ce4f6766856913647c898ed91ce12cec6a224823ad32d7392f
        measurements:
        - {row: 1, id: H1, date: null, source_id: null, sex: male, measure: height, age_years: 1.01, value: 75.5,
          status: kept, reason: null, message: null, expected: 75.26, suggested_value: null, file: null,
          line: 2}
        counts:
        - {measure: height, sex: female, status: kept, reason: null, measurements: 683}
    Finding:
      description: One thing to look at. `rows` are those that it rests on, counting data rows from 1.
      type: object
      required: [code, measure, message, rows]
      properties:
        code:
          anyOf:
          - enum: [falling, far_from_target, growth_arrest, rising, unconfirmed_value, very_large, very_small,
              weight_loss]
          - {type: 'null'}
        measure: {type: string}
        message: {type: string}
        rows:
          type: array
          items: {type: integer}
    LatestMeasurement:
      description: 'The latest value of one measure that is believed.


        `band` is its place among the nine centiles, in words. `velocity` is per year, since the visit

        at `velocity_from_years`. `change_z` is its z-score given the child''s earlier values.'
      type: object
      required: [row, date, source_id, age_years, value, z, centile, band, velocity, velocity_from_years,
        change_z]
      properties:
        row: {type: integer}
        date:
          type: [string, 'null']
        source_id:
          type: [string, 'null']
        age_years: {type: number}
        value: {type: number}
        z:
          type: [number, 'null']
        centile:
          type: [number, 'null']
        band:
          type: [string, 'null']
        velocity:
          type: [number, 'null']
        velocity_from_years:
          type: [number, 'null']
        change_z:
          type: [number, 'null']
    HeightEstimate:
      description: A height in cm with its 95% interval; or nulls, with a `reason`.
      type: object
      required: [value, lower, upper, reason, message]
      properties:
        value:
          type: [number, 'null']
        lower:
          type: [number, 'null']
        upper:
          type: [number, 'null']
        reason:
          type: [string, 'null']
        message:
          type: [string, 'null']
    AssessedChild:
      description: '`age_years` and `date` are those of the latest visit. Kept columns follow.


        `latest` has an entry for each measure in the data, which is null if this child has none.'
      type: object
      required: [id, sex, age_years, date, reference, group, verdict, p_value, reason, message, summary,
        findings, latest, target_height, adult_height]
      properties:
        id: {type: string}
        sex:
          anyOf:
          - enum: [female, male]
          - {type: 'null'}
        age_years:
          type: [number, 'null']
        date:
          type: [string, 'null']
        reference: {type: string}
        group:
          type: [string, 'null']
        verdict:
          anyOf:
          - enum: [remeasure, unusual, usual]
          - {type: 'null'}
        p_value:
          type: [number, 'null']
        reason:
          type: [string, 'null']
        message:
          type: [string, 'null']
        summary: {type: string}
        findings:
          type: array
          items: {$ref: '#/components/schemas/Finding'}
        latest:
          type: object
          additionalProperties:
            anyOf:
            - {$ref: '#/components/schemas/LatestMeasurement'}
            - {type: 'null'}
        target_height: {$ref: '#/components/schemas/HeightEstimate'}
        adult_height: {$ref: '#/components/schemas/HeightEstimate'}
        subgroup:
          type: [string, 'null']
    AssessmentResult:
      description: 'A verdict on each child''s growth, the most urgent first.


        `adults` counts the people last seen past 20 years, and `not_seen_since` those with no visit on

        or after `since`. Neither are among the `children`.'
      type: object
      required: [alpha, since, adults, not_seen_since, children, excluded, notices, unused_columns, provenance]
      properties:
        alpha: {type: number}
        since:
          type: [string, 'null']
        adults: {type: integer}
        not_seen_since: {type: integer}
        children:
          type: array
          items: {$ref: '#/components/schemas/AssessedChild'}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
      examples:
      - notices: []
        unused_columns: []
        provenance:
          kind: assessments
          version: 0.1.0
          format: 2
          options:
            group: null
            group_by: null
            subgroup: null
            subgroup_by: null
            reference: uk-who
            reference_by: null
            alpha: 0.05
            since: null
            keep: []
            clean: true
          seed: 0
          input_sha256: 20e5d6ae777885ce4f6766856913647c898ed91ce12cec6a224823ad32d7392f
        alpha: 0.05
        since: null
        adults: 0
        not_seen_since: 0
        children:
        - id: H87
          sex: male
          age_years: 17.7
          date: null
          reference: uk-who
          group: null
          subgroup: null
          verdict: unusual
          p_value: 0.0006615
          reason: null
          message: null
          summary: 'Growth needs a closer look. Height is falling through the centiles from 8.8 to 17.7
            years (+1.4 to -1.6 SD): it grew 2.8 cm a year, where 5.3 was expected. Weight is falling
            through the centiles from 8.8 to 17.7 years (+1.0 to -1.6 SD).'
          findings:
          - code: falling
            measure: height
            message: 'Height is falling through the centiles from 8.8 to 17.7 years (+1.4 to -1.6 SD):
              it grew 2.8 cm a year, where 5.3 was expected.'
            rows: [1038, 1044]
          latest:
            height: {row: 1044, date: null, source_id: null, age_years: 17.7, value: 165.5, z: -1.615,
              centile: 5.316, band: between the 2nd and 9th centiles, velocity: 0.5405, velocity_from_years: 16.22,
              change_z: -2.363}
            weight: {row: 1044, date: null, source_id: null, age_years: 17.7, value: 53.7, z: -1.586,
              centile: 5.639, band: between the 2nd and 9th centiles, velocity: 3.784, velocity_from_years: 16.22,
              change_z: -0.08813}
            bmi: {row: 1044, date: null, source_id: null, age_years: 17.7, value: 19.61, z: -0.5744, centile: 28.28,
              band: on or near the 25th centile, velocity: 1.266, velocity_from_years: 16.22, change_z: 0.9637}
          target_height: {value: null, lower: null, upper: null, reason: missing_parent_height, message: It
              needs the heights of both parents.}
          adult_height: {value: null, lower: null, upper: null, reason: unusual_growth, message: 'A prediction
              assumes usual growth, and this child''s is not.'}
        excluded:
        - {row: 264, id: H22, reason: unconfirmed, message: 'This latest value is far from what was expected.
            It may be an error or a real change: measure again to tell.', sex: female, age_years: 17.74,
          measure: height, value: 158.6, file: null, line: 265}
    JobPage:
      description: Newest first. `next` is the path of the next page.
      type: object
      required: [items, next]
      properties:
        items:
          type: array
          items: {$ref: '#/components/schemas/Job'}
        next:
          type: [string, 'null']
    ChartCoefficient:
      description: One term of the mean or the log SD of baseline z. Age is corrected, in years; male
        is 1.
      type: object
      required: [parameter, term, estimate, standard_error]
      properties:
        parameter:
          enum: [log_sd, mean]
        term: {type: string}
        estimate: {type: number}
        standard_error: {type: number}
    VisitCorrelation:
      description: Two visits of one child correlate `lasting` + `fading` × exp(-gap / `fading_years`).
      type: object
      required: [lasting, fading, fading_years]
      properties:
        lasting: {type: number}
        fading: {type: number}
        fading_years: {type: number}
    ChartModel:
      description: 'What the curves depend on. `correlation` is null where rows were taken as independent.


        Under BIC and AIC this is the chosen candidate. The default''s curves have no `coefficients`;

        their `df` is the effective one, and their `deviance` is that of the rows taken singly.'
      type: object
      required: [mean, sd, df, deviance, coefficients, correlation, convergence]
      properties:
        mean:
          enum: ['0', '1', age, age*sex, age+sex, s(age), s(age)*sex, s(age)+sex, sex]
        sd:
          enum: ['0', '1', age, age*sex, age+sex, s(age), s(age)*sex, s(age)+sex, sex]
        df: {type: number}
        deviance: {type: number}
        coefficients:
          type: array
          items: {$ref: '#/components/schemas/ChartCoefficient'}
        correlation:
          anyOf:
          - {$ref: '#/components/schemas/VisitCorrelation'}
          - {type: 'null'}
        convergence:
          anyOf:
          - {$ref: '#/components/schemas/Convergence'}
          - {type: 'null'}
    ChartCandidate:
      description: One model of the mean and the SD. If it is out, it has a reason and no AIC or BIC.
      type: object
      required: [mean, sd, df, deviance, aic, bic, reason, message]
      properties:
        mean:
          enum: ['0', '1', age, age*sex, age+sex, s(age), s(age)*sex, s(age)+sex, sex]
        sd:
          enum: ['0', '1', age, age*sex, age+sex, s(age), s(age)*sex, s(age)+sex, sex]
        df: {type: number}
        deviance:
          type: [number, 'null']
        aic:
          type: [number, 'null']
        bic:
          type: [number, 'null']
        reason:
          type: [string, 'null']
        message:
          type: [string, 'null']
    Specificity:
      description: Of `runs` simulated healthy cohorts, the share in which each criterion chose the baseline.
      type: object
      required: [runs, bic, aic, bayes]
      properties:
        runs: {type: integer}
        bic: {type: number}
        aic: {type: number}
        bayes:
          type: [number, 'null']
    CentileShare:
      description: The percentage of rows below a centile curve, which should be near `centile`.
      type: object
      required: [z, centile, percent_below]
      properties:
        z: {type: number}
        centile: {type: number}
        percent_below: {type: number}
    Worm:
      description: 'A detrended Q-Q plot of one age group: its quantile of z, less the Normal one, at
        each z.'
      type: object
      required: [min_age_years, max_age_years, n, z, deviation]
      properties:
        min_age_years: {type: number}
        max_age_years: {type: number}
        n: {type: integer}
        z: {$ref: '#/components/schemas/Numbers'}
        deviation: {$ref: '#/components/schemas/Numbers'}
    QStatistic:
      description: 'One moment''s standard Normal test statistic in each age group, and their sum of squares.


        `p_value` is null where the curve has used up the groups'' degrees of freedom.'
      type: object
      required: [moment, z, q, df, p_value]
      properties:
        moment:
          enum: [kurtosis, mean, skewness, variance]
        z: {$ref: '#/components/schemas/Numbers'}
        q: {type: number}
        df: {type: number}
        p_value:
          type: [number, 'null']
    LmsDiagnostics:
      description: Checks of an LMS fit on its own rows. `q_age_years` are the Q statistics' group limits.
      type: object
      required: [shares, worms, q_age_years, q_statistics]
      properties:
        shares:
          type: array
          items: {$ref: '#/components/schemas/CentileShare'}
        worms:
          type: array
          items: {$ref: '#/components/schemas/Worm'}
        q_age_years: {$ref: '#/components/schemas/Numbers'}
        q_statistics:
          type: array
          items: {$ref: '#/components/schemas/QStatistic'}
    LmsSummary:
      description: 'One sex''s LMS fit: the power of age, the effective df of L, M and S, and the diagnostics.'
      type: object
      required: [n, power, deviance, df, df_l, df_m, df_s, diagnostics, sex, convergence]
      properties:
        n: {type: integer}
        power: {type: number}
        deviance: {type: number}
        df: {type: number}
        df_l: {type: number}
        df_m: {type: number}
        df_s: {type: number}
        diagnostics: {$ref: '#/components/schemas/LmsDiagnostics'}
        sex:
          enum: [female, male]
        convergence:
          anyOf:
          - {$ref: '#/components/schemas/Convergence'}
          - {type: 'null'}
    Chart:
      description: 'One group and measure; or, with a `subgroup`, one class of the group before it.


        `summary` says in plain words how the group''s growth differs at the ages measured.

        `differs_from_baseline` is null for an LMS chart of a measure that the baseline lacks.

        LMSz gives `model`, with `candidates` under BIC and AIC. The LMS method gives `lms`.

        `precision` is the widest 95% band of the median over the ages drawn, in the population''s SD.

        `subgroups_differ` is null unless the group has two classes or more.'
      type: object
      required: [group, measure, n, children, min_age_years, max_age_years, excluded, notices, model,
        candidates, specificity, lms, subgroup, differs_from_baseline, subgroups_differ, summary, precision]
      properties:
        group:
          type: [string, 'null']
        measure: {type: string}
        n: {type: integer}
        children: {type: integer}
        min_age_years: {type: number}
        max_age_years: {type: number}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        model:
          anyOf:
          - {$ref: '#/components/schemas/ChartModel'}
          - {type: 'null'}
        candidates:
          type: array
          items: {$ref: '#/components/schemas/ChartCandidate'}
        specificity:
          anyOf:
          - {$ref: '#/components/schemas/Specificity'}
          - {type: 'null'}
        lms:
          type: array
          items: {$ref: '#/components/schemas/LmsSummary'}
        subgroup:
          type: [string, 'null']
        differs_from_baseline:
          type: [boolean, 'null']
        subgroups_differ:
          type: [boolean, 'null']
        summary: {type: string}
        precision:
          type: [number, 'null']
    SkippedChart:
      description: A group and measure that has no chart. `excluded` lists all of its rows.
      type: object
      required: [group, measure, reason, message, excluded]
      properties:
        group:
          type: [string, 'null']
        measure: {type: string}
        reason: {type: string}
        message: {type: string}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
    Segment:
      description: A stretch of one table with no step in it, over at least two rising ages.
      type: object
      required: [age_years, lms, interpolation]
      properties:
        age_years: {$ref: '#/components/schemas/Numbers'}
        lms: {$ref: '#/components/schemas/Numbers'}
        interpolation:
          enum: [cubic, linear]
    LmsCurve:
      description: One measure and sex. Segments are in order of age; at a join the later one holds.
      type: object
      required: [measure, sex, segments, who_tails]
      properties:
        measure: {type: string}
        sex:
          enum: [female, male]
        segments:
          type: array
          items: {$ref: '#/components/schemas/Segment'}
        who_tails: {type: boolean}
    WeightForHeight:
      description: 'Weight by length until `standing_from_years`, and by height from then to `until_years`.


        Each curve''s `measure` is its position, `lying` or `standing`, and it runs along cm for years.'
      type: object
      required: [curves, standing_from_years, until_years]
      properties:
        curves:
          type: array
          items: {$ref: '#/components/schemas/LmsCurve'}
        standing_from_years: {type: number}
        until_years: {type: number}
    LmsReference:
      description: Ages are corrected ones, and `male` is 1 or 0. `name` is set only on a built-in as
        it is.
      type: object
      required: [curves, gestation, source, terms, name, weight_for_height, standing_from_years, notices]
      properties:
        curves:
          type: array
          items: {$ref: '#/components/schemas/LmsCurve'}
        gestation:
          enum: [always, never, preterm]
        source: {type: string}
        terms: {type: string}
        name:
          type: [string, 'null']
        weight_for_height:
          anyOf:
          - {$ref: '#/components/schemas/WeightForHeight'}
          - {type: 'null'}
        standing_from_years: {type: number}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
    Baseline:
      description: A built-in reference by name, or a copy of another table; with its joins bridged or
        kept.
      type: object
      required: [table, bridge]
      properties:
        table:
          anyOf:
          - {type: string}
          - {$ref: '#/components/schemas/LmsReference'}
        bridge: {type: boolean}
    LmszCurves:
      description: 'The mean and log SD of baseline z-scores. `n` and `children` count girls, then boys.


        The bands come from the coefficients averaged over all candidates, and the upper triangle of

        their covariance.'
      type: object
      required: [group, measure, n, children, youngest_years, oldest_years, widest_gap_years, skewness,
        drift, coefficients, averaged, covariance]
      properties:
        group:
          type: [string, 'null']
        measure: {type: string}
        n:
          type: array
          items: {type: integer}
        children:
          type: array
          items: {type: integer}
        youngest_years: {type: number}
        oldest_years: {type: number}
        widest_gap_years:
          type: array
          items: {type: number}
        skewness: {type: number}
        drift: {type: number}
        coefficients:
          type: array
          items: {type: number}
        averaged:
          type: array
          items: {type: number}
        covariance:
          type: array
          items: {type: number}
    LmsStatistics:
      description: '`power` is the power of age; `df` is the effective total, and the sum of L''s, M''s
        and S''s.'
      type: object
      required: [n, power, deviance, df, df_l, df_m, df_s, diagnostics, convergence]
      properties:
        n: {type: integer}
        power: {type: number}
        deviance: {type: number}
        df: {type: number}
        df_l: {type: number}
        df_m: {type: number}
        df_s: {type: number}
        diagnostics: {$ref: '#/components/schemas/LmsDiagnostics'}
        convergence:
          anyOf:
          - {$ref: '#/components/schemas/Convergence'}
          - {type: 'null'}
    LmsFit:
      description: LMS curves for one sex and measure, as a table over the ages seen.
      type: object
      required: [segment, covariance, sparse, statistics, notices]
      properties:
        segment: {$ref: '#/components/schemas/Segment'}
        covariance: {$ref: '#/components/schemas/Numbers'}
        sparse:
          type: array
          items: {type: boolean}
        statistics: {$ref: '#/components/schemas/LmsStatistics'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
    LmsCurves:
      description: The conventional LMS curves of one sex.
      type: object
      required: [group, measure, sex, children, fit]
      properties:
        group:
          type: [string, 'null']
        measure: {type: string}
        sex:
          enum: [female, male]
        children: {type: integer}
        fit: {$ref: '#/components/schemas/LmsFit'}
    BayesCurves:
      description: 'A chart of a group, or of one of its classes, as departures from the baseline.


        `knots` has a row each for the median''s departure in units of the baseline''s S, its standard

        error, the SD in those units, the standard error of its log, and the SD of a new patient.

        Its columns are 28 fixed ages for girls, and the same for boys.'
      type: object
      required: [group, measure, n, children, youngest_years, oldest_years, widest_gap_years, skewness,
        knots, power_share, early_births, subgroup]
      properties:
        group:
          type: [string, 'null']
        measure: {type: string}
        n:
          type: array
          items: {type: integer}
        children:
          type: array
          items: {type: integer}
        youngest_years: {type: number}
        oldest_years: {type: number}
        widest_gap_years:
          type: array
          items: {type: number}
        skewness: {type: number}
        knots: {$ref: '#/components/schemas/Numbers'}
        power_share: {type: number}
        early_births: {type: boolean}
        subgroup:
          type: [string, 'null']
        own_skew: {type: number}
    ChartSet:
      description: 'Fitted charts by group and measure, all by one method. `names` includes skipped groups.


        LMS charts do not rest on the baseline: it serves only to draw LMSz beside them.'
      type: object
      required: [baseline, baseline_name, names, lmsz, lms, bayes]
      properties:
        baseline: {$ref: '#/components/schemas/Baseline'}
        baseline_name: {type: string}
        names:
          type: array
          items:
            type: [string, 'null']
        lmsz:
          type: array
          items: {$ref: '#/components/schemas/LmszCurves'}
        lms:
          type: array
          items: {$ref: '#/components/schemas/LmsCurves'}
        bayes:
          type: array
          items: {$ref: '#/components/schemas/BayesCurves'}
    ChartResult:
      description: 'Growth charts by group and measure. `excluded` has the rows that belong to none of
        them.


        An LMS job also has `lmsz_comparison`: the same rows fitted by LMSz, to be drawn beside them.'
      type: object
      required: [method, charts, skipped, excluded, fitted, notices, unused_columns, provenance, lmsz_comparison]
      properties:
        method:
          enum: [lms, lmsz]
        charts:
          type: array
          items: {$ref: '#/components/schemas/Chart'}
        skipped:
          type: array
          items: {$ref: '#/components/schemas/SkippedChart'}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
        fitted: {$ref: '#/components/schemas/ChartSet'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        lmsz_comparison:
          type: array
          items: {$ref: '#/components/schemas/LmszCurves'}
      examples:
      - notices: []
        unused_columns: [weight_kg, head_circumference_cm]
        provenance:
          kind: chart
          version: 0.1.0
          format: 2
          options:
            method: lmsz
            baseline: uk-who
            measures: [height]
            group_by: gene
            subgroup_by: null
            criterion: bayes
            clean: true
            splines: false
            repeated_measures: adjust
            joins: bridge
            outlier_z: 3.5
            specificity_runs: 0
            seed: 0
          seed: 0
          input_sha256: 27456480785b156e073c95df96a2a1babe28a11abaafd559abbcde68cc8ea56a
        method: lmsz
        charts:
        - group: GENE1
          measure: height
          n: 95
          children: 45
          min_age_years: 1.18
          max_age_years: 14.07
          excluded: []
          notices: []
          model:
            mean: s(age)
            sd: s(age)
            df: 3.74
            deviance: 303.7
            coefficients: []
            correlation: {lasting: 0.611, fading: 0.369, fading_years: 8.974}
            convergence: null
          candidates: []
          specificity: null
          lms: []
          subgroup: null
          differs_from_baseline: true
          subgroups_differ: null
          summary: At 14 years, median height is about 147 cm in girls and 146 cm in boys, 2 SD below
            the population; the gap widens with age.
          precision: 2.046
        skipped: []
        excluded: []
        fitted:
          baseline: {table: uk-who, bridge: true}
          baseline_name: uk-who
          names: [GENE1, GENE2]
          lmsz: []
          lms: []
          bayes:
          - group: GENE1
            measure: height
            n: [39, 56]
            children: [19, 26]
            youngest_years: 1.18
            oldest_years: 14.07
            widest_gap_years: [13.2, 13.83]
            skewness: 0.2646
            knots:
            - [-0.6, -0.696]
            - [0.742, 0.704]
            power_share: 1.0
            early_births: false
            subgroup: null
            own_skew: -0.003
        lmsz_comparison: []
    ErrorSummary:
      description: One metric over the children tested. For `amse`, `stratum` is a range of months.
      type: object
      required: [model, scenario, fraction, metric, stratum, median, q1, q3, mean, children]
      properties:
        model: {type: string}
        scenario: {type: string}
        fraction:
          type: [number, 'null']
        metric:
          enum: [amse, mse, nmse, wmse]
        stratum:
          type: [string, 'null']
        median: {type: number}
        q1: {type: number}
        q3: {type: number}
        mean: {type: number}
        children: {type: integer}
    ModelRank:
      description: 'A model''s place by its median error, with a paired bootstrap over children.


        `behind` is its median less the leader''s, and comes with a 95% interval. `lead_is_real` says

        whether that interval is above 0; for the leader, whether all the others'' are. `share_first`

        is how often it led in the bootstrap. `coverage` is the share of held-out measurements inside

        its 95% intervals.'
      type: object
      required: [model, scenario, fraction, metric, rank, median, behind, behind_lower, behind_upper,
        share_first, lead_is_real, coverage, children]
      properties:
        model: {type: string}
        scenario: {type: string}
        fraction:
          type: [number, 'null']
        metric:
          enum: [amse, mse, nmse, wmse]
        rank: {type: integer}
        median: {type: number}
        behind: {type: number}
        behind_lower: {type: number}
        behind_upper: {type: number}
        share_first: {type: number}
        lead_is_real: {type: boolean}
        coverage: {type: number}
        children: {type: integer}
    SubgroupError:
      description: The MSE over the children of one sex, or of one quartile of velocity (1 is the slowest).
      type: object
      required: [model, scenario, fraction, subgroup, median, q1, q3, mean, children]
      properties:
        model: {type: string}
        scenario: {type: string}
        fraction:
          type: [number, 'null']
        subgroup: {type: string}
        median: {type: number}
        q1: {type: number}
        q3: {type: number}
        mean: {type: number}
        children: {type: integer}
    ModelFailure:
      description: A fit that failed. The model is left out of that scenario and fraction.
      type: object
      required: [model, scenario, fraction, repeat, reason, message]
      properties:
        model: {type: string}
        scenario: {type: string}
        fraction:
          type: [number, 'null']
        repeat: {type: integer}
        reason: {type: string}
        message: {type: string}
    ComparisonResult:
      description: How well each growth model predicts held-out measurements, of `n` in all.
      type: object
      required: [measure, n, children, summary, ranking, subgroups, failures, velocity_window_months,
        excluded, notices, unused_columns, provenance]
      properties:
        measure: {type: string}
        n: {type: integer}
        children: {type: integer}
        summary:
          type: array
          items: {$ref: '#/components/schemas/ErrorSummary'}
        ranking:
          type: array
          items: {$ref: '#/components/schemas/ModelRank'}
        subgroups:
          type: array
          items: {$ref: '#/components/schemas/SubgroupError'}
        failures:
          type: array
          items: {$ref: '#/components/schemas/ModelFailure'}
        velocity_window_months:
          anyOf:
          - type: array
            minItems: 2
            maxItems: 2
            items: {type: number}
          - {type: 'null'}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
      examples:
      - notices: []
        unused_columns: [weight_kg]
        provenance:
          kind: comparison
          version: 0.1.0
          format: 2
          options:
            measure: height
            models:
            - {type: lme, name: lme, knots_months: null, residual_correlation_in_prediction: true}
            scenarios: [forward]
            fractions: [0.2]
            repeats: 1
            splits: []
            age_strata_months: null
            velocity_window_months: null
            weights: null
            rank_by: mse
            clean: false
            seed: 0
          seed: 0
          input_sha256: 20e5d6ae777885ce4f6766856913647c898ed91ce12cec6a224823ad32d7392f
        measure: height
        n: 1440
        children: 120
        summary:
        - {model: lme, scenario: forward, fraction: 0.2, metric: mse, stratum: null, median: 7.279, q1: 3.068,
          q3: 21.98, mean: 17.26, children: 60}
        ranking:
        - {model: fpca, scenario: forward, fraction: 0.2, metric: mse, rank: 1, median: 5.509, behind: 0.0,
          behind_lower: 0.0, behind_upper: 0.0, share_first: 0.786, lead_is_real: false, coverage: 0.7583,
          children: 60}
        subgroups:
        - {model: lme, scenario: forward, fraction: 0.2, subgroup: female, median: 8.901, q1: 3.57, q3: 21.98,
          mean: 14.56, children: 32}
        failures: []
        velocity_window_months: null
        excluded: []
    ModelCovariate:
      description: A column of numbers, or of labels with an indicator for each of `levels` but the first.
      type: object
      required: [name, levels, changes_with_age, fewest_children]
      properties:
        name: {type: string}
        levels:
          type: array
          items: {type: string}
        changes_with_age: {type: boolean}
        fewest_children:
          type: [integer, 'null']
    AgeReach:
      description: So many children were seen by `from_years`, and as many at `to_years` or later. Rounded.
      type: object
      required: [children, from_years, to_years]
      properties:
        children: {type: integer}
        from_years: {type: number}
        to_years: {type: number}
    FittedModel:
      description: All that prediction needs. It holds no rows or ids.
      type: object
      required: [type, measure, ages_years, covariates, state, notices, reach, children, usual_change_z,
        usual_rise_z]
      properties:
        type: {type: string}
        measure: {type: string}
        ages_years:
          type: object
          additionalProperties:
            type: array
            minItems: 2
            maxItems: 2
            items: {type: number}
        covariates:
          type: array
          items: {$ref: '#/components/schemas/ModelCovariate'}
        state: {}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        reach:
          type: object
          additionalProperties:
            type: array
            items: {$ref: '#/components/schemas/AgeReach'}
        children:
          type: [integer, 'null']
        usual_change_z: {type: number}
        usual_rise_z:
          type: [number, 'null']
    ModelResult:
      description: A growth model fitted to `n` measurements. The keys of `parameters` depend on its type.
      type: object
      required: [model, measure, n, children, parameters, convergence, fitted, excluded, notices, unused_columns,
        provenance]
      properties:
        model: {type: string}
        measure: {type: string}
        n: {type: integer}
        children: {type: integer}
        parameters:
          type: object
          additionalProperties: {}
        convergence: {$ref: '#/components/schemas/Convergence'}
        fitted: {$ref: '#/components/schemas/FittedModel'}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
      examples:
      - notices:
        - {code: no_random_intercept, message: 'A starting level for each child added nothing to the fit,
            and was left out.'}
        unused_columns: [weight_kg]
        provenance:
          kind: model
          version: 0.1.0
          format: 2
          options:
            measure: height
            model: {type: lme, name: lme, knots_months: null, residual_correlation_in_prediction: true}
            clean: true
          seed: 0
          input_sha256: 20e5d6ae777885ce4f6766856913647c898ed91ce12cec6a224823ad32d7392f
        model: lme
        measure: height
        n: 1439
        children: 120
        parameters:
          time_unit: month (30.4375 days)
          knots_months: [30.33, 58.32]
          reml_log_likelihood: -3338.0
          fixed_effects: {(Intercept): 53.13, t: 2.192, I(t^2): -0.04645, I(t^3): 0.0004731, k30.33: -0.000442,
            k58.32: -3.344e-05, k85.59: -7.428e-06, k108.24: 4.959e-05, k141.69: -0.0001233, k163.8: 3.583e-05,
            k197.88: 0.0004061, male: 2.057}
          fixed_effect_se: {(Intercept): 2.008, t: 0.2772, I(t^2): 0.01129, I(t^3): 0.0001401, k30.33: 0.0001642,
            k58.32: 4.031e-05, k85.59: 3.066e-05, k108.24: 2.526e-05, k141.69: 2.64e-05, k163.8: 3.374e-05,
            k197.88: 0.0001435, male: 0.7908}
          intercept_sd: 0.0
          slope_sd: 0.03426
          intercept_slope_correlation: null
          residual_sd: 4.578
          rho: 0.9939
          variance_inflation: 1.007
          same_day_sd: 0.0004578
        convergence: {converged: true, iterations: 8}
        fitted:
          type: lme
          measure: height
          ages_years:
            female: [0.7, 18.3]
            male: [0.7, 18.3]
          covariates: []
          state:
            convergence: {converged: true, iterations: 8}
            inflation: 1.007
            spline:
              edges_months: [8.4, 30.33]
              degree: 3
              by_sex: true
            fixed_effects: [68.54, 79.59]
            effects_factor:
            - [0.1397, 0.02274]
            - [0.003119, 0.006728]
            random_covariance:
            - [0.0, 0.0]
            - [0.0, 0.001174]
            residual_variance: 20.96
            decay_per_month: 0.006081
            repeat_variance: 2.096e-07
            deviance: 6479.0
            options_used: {knots_months: null, residual_correlation_in_prediction: true}
          notices:
          - {code: no_random_intercept, message: 'A starting level for each child added nothing to the
              fit, and was left out.'}
          reach:
            female:
            - {children: 5, from_years: 0.5, to_years: 19.0}
            male:
            - {children: 5, from_years: 0.75, to_years: 19.0}
          children: 120
          usual_change_z: 3.6
          usual_rise_z: 3.1
        excluded:
        - {row: 264, id: H22, reason: unconfirmed, message: 'This latest value is far from what was expected.
            It may be an error or a real change: measure again to tell.', sex: female, age_years: 17.74,
          measure: height, value: 158.6, file: null, line: 265}
    StandardComponents:
      description: 'One sex''s principal components of z-score curves, at corrected ages.


        `loadings` has a row per component, `sd` is the SD of each one''s coefficient, and

        `variance_explained` holds cumulative shares. Published loadings have no `children`, and their

        shares are of the variance that they hold together.'
      type: object
      required: [sex, children, ages_years, mean, loadings, sd, variance_explained, convergence]
      properties:
        sex:
          enum: [female, male]
        children:
          type: [integer, 'null']
        ages_years: {$ref: '#/components/schemas/Numbers'}
        mean: {$ref: '#/components/schemas/Numbers'}
        loadings:
          type: array
          items: {$ref: '#/components/schemas/Numbers'}
        sd: {$ref: '#/components/schemas/Numbers'}
        variance_explained: {$ref: '#/components/schemas/Numbers'}
        convergence:
          anyOf:
          - {$ref: '#/components/schemas/Convergence'}
          - {type: 'null'}
    StandardScale:
      description: A measure, its reference and its error. A null error is the measure's default.
      type: object
      required: [measure, baseline, measurement_error]
      properties:
        measure: {type: string}
        baseline: {$ref: '#/components/schemas/Baseline'}
        measurement_error:
          type: [number, 'null']
    Population:
      description: Healthy children's unsmoothed curves, and the scatter of measurements around them.
      type: object
      required: [mean, factor, extra_variance]
      properties:
        mean: {$ref: '#/components/schemas/Numbers'}
        factor: {$ref: '#/components/schemas/Numbers'}
        extra_variance: {$ref: '#/components/schemas/Numbers'}
    Calibration:
      description: How the curves of healthy children outside the cohort vary. It holds no child's curve.
      type: object
      required: [children, covariance, degrees_of_freedom]
      properties:
        children: {type: integer}
        covariance: {$ref: '#/components/schemas/Numbers'}
        degrees_of_freedom: {type: number}
    SexStandard:
      description: All that screening one sex needs. Published loadings come with no calibration.
      type: object
      required: [components, population, calibration]
      properties:
        components: {$ref: '#/components/schemas/StandardComponents'}
        population: {$ref: '#/components/schemas/Population'}
        calibration:
          anyOf:
          - {$ref: '#/components/schemas/Calibration'}
          - {type: 'null'}
    GrowthStandard:
      description: What a screening works against. It carries its reference, and holds no child's curve.
      type: object
      required: [scale, sexes]
      properties:
        scale: {$ref: '#/components/schemas/StandardScale'}
        sexes:
          type: array
          items: {$ref: '#/components/schemas/SexStandard'}
    StandardResult:
      description: The principal components of healthy growth, per sex.
      type: object
      required: [measure, standards, excluded, fitted, notices, unused_columns, provenance]
      properties:
        measure: {type: string}
        standards:
          type: array
          items: {$ref: '#/components/schemas/StandardComponents'}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
        fitted: {$ref: '#/components/schemas/GrowthStandard'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
      examples:
      - notices:
        - {code: thin_ages, message: 'Few girls were seen near 18 months, 8 years and 11 years: the standard
            there rests on other ages.'}
        unused_columns: [weight_kg]
        provenance:
          kind: standard
          version: 0.1.0
          format: 2
          options: {measurement_error: null, error_column: null, clean: true, measure: height, reference: uk-who,
            ages_years: null, components: null, bandwidth_years: 1.5, published: null, seed: 0}
          seed: 0
          input_sha256: 20e5d6ae777885ce4f6766856913647c898ed91ce12cec6a224823ad32d7392f
        measure: height
        standards:
        - sex: female
          children: 57
          ages_years: [1.0, 1.5]
          mean: [-0.1053, -0.1035]
          loadings:
          - [0.2554, 0.2563]
          - [-0.1448, -0.1492]
          sd: [4.459, 1.341]
          variance_explained: [0.8434, 0.9197]
          convergence: {converged: true, iterations: 12}
        excluded:
        - {row: 25, id: H3, reason: age_not_covered, message: The standard covers corrected ages of 1
            to 18 years., sex: male, age_years: 0.71, measure: height, value: 71.3, file: null, line: 26}
        fitted:
          scale:
            measure: height
            baseline: {table: uk-who, bridge: false}
            measurement_error: null
          sexes:
          - components:
              sex: female
              children: 57
              ages_years: [1.0, 1.5]
              mean: [-0.1053, -0.1035]
              loadings:
              - [0.2554, 0.2563]
              - [-0.1448, -0.1492]
              sd: [4.459, 1.341]
              variance_explained: [0.8434, 0.9197]
              convergence: {converged: true, iterations: 12}
            population:
              mean: [-0.1053, -0.1035]
              factor:
              - [1.194, 0.0]
              - [1.19, 0.1054]
              extra_variance: [0.0001, 0.0001]
            calibration:
              children: 57
              covariance:
              - [1.774, 1.772]
              - [1.772, 1.783]
              degrees_of_freedom: 24.11
    NormAccuracy:
      description: How closely a model fits. `cv_rmse` is for children who were left out of the fit.
      type: object
      required: [rmse, adjusted_r2, cv_rmse, sse, parameters]
      properties:
        rmse:
          type: [number, 'null']
        adjusted_r2:
          type: [number, 'null']
        cv_rmse: {type: number}
        sse: {type: number}
        parameters: {type: number}
    NormModel:
      description: One model, as a regression per cell and after smoothing. All models have the same rows.
      type: object
      required: [label, strata, covariates, n, children, unsmoothed, smoothed, curved]
      properties:
        label: {type: string}
        strata:
          type: array
          items: {type: string}
        covariates:
          type: array
          items: {type: string}
        n: {type: integer}
        children: {type: integer}
        unsmoothed: {$ref: '#/components/schemas/NormAccuracy'}
        smoothed: {$ref: '#/components/schemas/NormAccuracy'}
        curved:
          type: array
          items: {type: string}
    VariableImportance:
      description: Adjusted R² with this variable and those before it, and how much this one added.
      type: object
      required: [variable, adjusted_r2, improvement]
      properties:
        variable: {type: string}
        adjusted_r2:
          type: [number, 'null']
        improvement:
          type: [number, 'null']
    NestedModelTest:
      description: The F test of whether the `full` model, unsmoothed, fits better than the `reduced`
        one.
      type: object
      required: [full, reduced, f, df_numerator, df_denominator, p_value]
      properties:
        full: {type: string}
        reduced: {type: string}
        f: {type: number}
        df_numerator: {type: integer}
        df_denominator: {type: integer}
        p_value: {type: number}
    NormCoefficient:
      description: The intercept or a slope, from the cell's regression and from the smoothed curve.
      type: object
      required: [term, raw, smoothed]
      properties:
        term: {type: string}
        raw:
          type: [number, 'null']
        smoothed: {type: number}
    NormCell:
      description: 'One stratum and year of age. `filled` marks a cell that leant on its neighbours.


        `rmse` is of its own regression, and `unadjusted_rmse` of its mean. `sd` is of an average build.

        The p values are Shapiro-Wilk''s, for residuals with the covariates and without.'
      type: object
      required: [stratum, age_years, n, filled, rmse, unadjusted_rmse, smoothed_rmse, sd, unadjusted_sd,
        mean_z, normality_p, unadjusted_normality_p, coefficients]
      properties:
        stratum:
          type: object
          additionalProperties: {type: string}
        age_years: {type: number}
        n: {type: integer}
        filled: {type: boolean}
        rmse:
          type: [number, 'null']
        unadjusted_rmse:
          type: [number, 'null']
        smoothed_rmse:
          type: [number, 'null']
        sd: {type: number}
        unadjusted_sd: {type: number}
        mean_z:
          type: [number, 'null']
        normality_p:
          type: [number, 'null']
        unadjusted_normality_p:
          type: [number, 'null']
        coefficients:
          type: array
          items: {$ref: '#/components/schemas/NormCoefficient'}
    NormBuild:
      description: 'The mean and SD expected for one build, and those for its age and stratum alone.


        `lower` and `upper` are the values that this build scores -2 and +2 at.'
      type: object
      required: [stratum, age_years, covariates, expected, sd, unadjusted_expected, unadjusted_sd, flags,
        reason, message]
      properties:
        stratum:
          type: object
          additionalProperties: {type: string}
        age_years: {type: number}
        covariates:
          type: object
          additionalProperties:
            type: [number, string]
        expected:
          type: [number, 'null']
        sd:
          type: [number, 'null']
        unadjusted_expected:
          type: [number, 'null']
        unadjusted_sd:
          type: [number, 'null']
        flags:
          type: array
          items: {type: string}
        reason:
          type: [string, 'null']
        message:
          type: [string, 'null']
        lower:
          type: [number, 'null']
        upper:
          type: [number, 'null']
    Variable:
      description: A column of numbers or, if it has `levels`, of categories.
      type: object
      required: [name, role, levels]
      properties:
        name: {type: string}
        role:
          enum: [covariate, outcome, stratum]
        levels:
          anyOf:
          - type: array
            items: {type: string}
          - {type: 'null'}
    NormStratum:
      description: One stratum's level of each stratifying column, and its size.
      type: object
      required: [key, levels, n, children]
      properties:
        key: {type: integer}
        levels:
          type: object
          additionalProperties: {type: string}
        n: {type: integer}
        children: {type: integer}
    AgeGrid:
      description: Whole years of age, and cubic splines that have a knot in the middle of each.
      type: object
      required: [first_year, years]
      properties:
        first_year: {type: integer}
        years: {type: integer}
    NormCurvature:
      description: The bends in the effects of k covariates, as cubic B-splines from -4 to +6 SD for age.
      type: object
      required: [terms, means, log_variances, coefficients]
      properties:
        terms: {$ref: '#/components/schemas/Numbers'}
        means: {$ref: '#/components/schemas/Numbers'}
        log_variances: {$ref: '#/components/schemas/Numbers'}
        coefficients: {$ref: '#/components/schemas/Numbers'}
    NormShape:
      description: The skew and tails of a norm's residuals, and how their SD follows a child's build.
      type: object
      required: [skews, tail, log_spread]
      properties:
        skews: {$ref: '#/components/schemas/Numbers'}
        tail: {type: number}
        log_spread: {$ref: '#/components/schemas/Numbers'}
    NormCurves:
      description: 'Per stratum, cubic B-splines in age: an intercept, a slope per term, and the log variance.'
      type: object
      required: [centre, coefficients, log_variance, curvature]
      properties:
        centre: {$ref: '#/components/schemas/Numbers'}
        coefficients: {$ref: '#/components/schemas/Numbers'}
        log_variance: {$ref: '#/components/schemas/Numbers'}
        curvature:
          anyOf:
          - {$ref: '#/components/schemas/NormCurvature'}
          - {type: 'null'}
        shape:
          anyOf:
          - {$ref: '#/components/schemas/NormShape'}
          - {type: 'null'}
    NormExtent:
      description: 'Ranges per stratum and year of age, over that year and the two beside it.


        Beside each term''s own range is that of `blend`, the sum of numeric covariates that varies least

        at a given age. It marks a build that is new only as a whole: very tall and also very light.'
      type: object
      required: [age_years, seen, covered, absent_levels, blend, low, high]
      properties:
        age_years: {$ref: '#/components/schemas/Numbers'}
        seen: {$ref: '#/components/schemas/Numbers'}
        covered: {$ref: '#/components/schemas/Numbers'}
        absent_levels: {$ref: '#/components/schemas/Numbers'}
        blend: {$ref: '#/components/schemas/Numbers'}
        low: {$ref: '#/components/schemas/Numbers'}
        high: {$ref: '#/components/schemas/Numbers'}
    NormCounts:
      description: 'The children behind each stratum, level and year of age, and their usual builds.


        In `shares` a child counts for one in all, spread over its rows, so that a sum over years never

        counts it twice. `low` and `high` are as in the extent, but from means and SDs.'
      type: object
      required: [children, shares, blend, low, high]
      properties:
        children: {$ref: '#/components/schemas/Numbers'}
        shares: {$ref: '#/components/schemas/Numbers'}
        blend: {$ref: '#/components/schemas/Numbers'}
        low: {$ref: '#/components/schemas/Numbers'}
        high: {$ref: '#/components/schemas/Numbers'}
    Norm:
      description: An outcome's mean and SD at any age, by stratum and covariates. It holds no rows or
        ids.
      type: object
      required: [outcome, stratified_by, covariates, strata, children, grid, adjusted, unadjusted, extent,
        bias, counts]
      properties:
        outcome: {$ref: '#/components/schemas/Variable'}
        stratified_by:
          type: array
          items: {$ref: '#/components/schemas/Variable'}
        covariates:
          type: array
          items: {$ref: '#/components/schemas/Variable'}
        strata:
          type: array
          items: {$ref: '#/components/schemas/NormStratum'}
        children: {type: integer}
        grid: {$ref: '#/components/schemas/AgeGrid'}
        adjusted: {$ref: '#/components/schemas/NormCurves'}
        unadjusted: {$ref: '#/components/schemas/NormCurves'}
        extent: {$ref: '#/components/schemas/NormExtent'}
        bias: {$ref: '#/components/schemas/Numbers'}
        counts:
          anyOf:
          - {$ref: '#/components/schemas/NormCounts'}
          - {type: 'null'}
    NormResult:
      description: A norm adjusted for covariates, and the evidence for it. `models` starts with its own.
      type: object
      required: [outcome, n, children, models, importance, tests, cells, builds, excluded, fitted, notices,
        unused_columns, provenance, convergence]
      properties:
        outcome: {type: string}
        n: {type: integer}
        children: {type: integer}
        models:
          type: array
          items: {$ref: '#/components/schemas/NormModel'}
        importance:
          type: array
          items: {$ref: '#/components/schemas/VariableImportance'}
        tests:
          type: array
          items: {$ref: '#/components/schemas/NestedModelTest'}
        cells:
          type: array
          items: {$ref: '#/components/schemas/NormCell'}
        builds:
          type: array
          items: {$ref: '#/components/schemas/NormBuild'}
        excluded:
          type: array
          items: {$ref: '#/components/schemas/ExcludedRow'}
        fitted: {$ref: '#/components/schemas/Norm'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        unused_columns:
          type: array
          items: {type: string}
        provenance:
          anyOf:
          - {$ref: '#/components/schemas/Provenance'}
          - {type: 'null'}
        convergence:
          anyOf:
          - {$ref: '#/components/schemas/Convergence'}
          - {type: 'null'}
      examples:
      - notices: []
        unused_columns: [height_cm, fat_percent]
        provenance:
          kind: norm
          version: 0.1.0
          format: 2
          options:
            outcome: spine_bmd
            strata: [sex]
            covariates: [weight_kg]
            categorical: []
            compare: []
            smoothing: 1.0
            curved: true
            skewed: true
            centre: true
            outlier_z: 10.0
            builds: []
            seed: 0
          seed: 0
          input_sha256: 87b8826fd766cdab0d88bf7fde170b218415db2aa6412a68c00219e470ce9865
        outcome: spine_bmd
        n: 900
        children: 900
        models:
        - label: age × sex + weight_kg
          strata: [sex]
          covariates: [weight_kg]
          n: 900
          children: 900
          unsmoothed: {rmse: 0.06212, adjusted_r2: 0.8227, cv_rmse: 0.06417, sse: 3.318, parameters: 40.0}
          smoothed: {rmse: 0.0618, adjusted_r2: 0.8246, cv_rmse: 0.06244, sse: 3.37, parameters: 17.72}
          curved: []
        importance:
        - {variable: age, adjusted_r2: 0.7706, improvement: 0.7706}
        tests:
        - {full: age × sex + weight_kg, reduced: age × sex, f: 11.71, df_numerator: 20, df_denominator: 860,
          p_value: 1.66e-33}
        cells:
        - stratum: {sex: female}
          age_years: 8.5
          n: 45
          filled: false
          rmse: 0.03903
          unadjusted_rmse: 0.04138
          smoothed_rmse: 0.03863
          sd: 0.04046
          unadjusted_sd: 0.04365
          mean_z: 0.244
          normality_p: 0.512
          unadjusted_normality_p: 0.9207
          coefficients:
          - {term: intercept, raw: 0.7024, smoothed: 0.6925}
        builds:
        - stratum: {sex: female}
          age_years: 12.5
          covariates: {weight_kg: 35.6}
          expected: 0.7839
          sd: 0.06312
          unadjusted_expected: 0.8097
          unadjusted_sd: 0.06747
          flags: []
          reason: null
          message: null
          lower: 0.6577
          upper: 0.9101
        excluded: []
        fitted:
          outcome: {name: spine_bmd, role: outcome, levels: null}
          stratified_by:
          - name: sex
            role: stratum
            levels: [female, male]
          covariates:
          - {name: weight_kg, role: covariate, levels: null}
          strata:
          - key: 0
            levels: {sex: female}
            n: 464
            children: 464
          children: 900
          grid: {first_year: 8, years: 10}
          adjusted:
            centre:
            - [45.06]
            - [45.73]
            coefficients:
            - - [0.659, 0.003037]
              - [0.6758, 0.003036]
            - - [0.741, 0.006917]
              - [0.7375, 0.005797]
            log_variance:
            - [-6.952, -6.683]
            - [-6.312, -6.25]
            curvature: null
            shape: null
          unadjusted:
            centre:
            - []
            - []
            coefficients:
            - - [0.5873]
              - [0.6141]
            - - [0.608]
              - [0.6299]
            log_variance:
            - [-6.804, -6.533]
            - [-6.086, -6.054]
            curvature: null
            shape: null
          extent:
            age_years:
            - [8.03, 17.98]
            - [8.02, 17.98]
            seen:
            - [true, true]
            - [true, true]
            covered:
            - [true, true]
            - [true, true]
            absent_levels:
            - [false]
            - [false]
            blend: [0.0]
            low:
            - - [20.9, 20.9]
              - [20.1, 20.1]
            - - [0.0, 0.0]
              - [0.0, 0.0]
            high:
            - - [43.7, 58.0]
              - [47.1, 68.9]
            - - [0.0, 0.0]
              - [0.0, 0.0]
          bias:
          - - [0.0, 0.0]
            - [0.0, 0.0]
          - - [0.0, 0.0]
            - [0.0, 0.0]
          counts:
            children:
            - [45, 50]
            - [40, 41]
            shares:
            - - [45.0, 50.0]
              - [40.0, 41.0]
            - - [0.0, 0.0]
              - [0.0, 0.0]
            blend: [0.0]
            low:
            - - [14.38, 15.42]
              - [11.18, 14.88]
            - - [0.0, 0.0]
              - [0.0, 0.0]
            high:
            - - [43.63, 50.61]
              - [43.65, 55.81]
            - - [0.0, 0.0]
              - [0.0, 0.0]
        convergence: {converged: true, iterations: 9}
    Coverage:
      description: The corrected ages at which a reference scores one measure. Null `sex` is both.
      type: object
      required: [measure, sex, min_age_years, max_age_years, group, n, children, subgroup, n_band, children_band,
        min_height_cm, max_height_cm]
      properties:
        measure: {type: string}
        sex:
          anyOf:
          - enum: [female, male]
          - {type: 'null'}
        min_age_years: {type: number}
        max_age_years: {type: number}
        group:
          type: [string, 'null']
        n:
          type: [integer, 'null']
        children:
          type: [integer, 'null']
        subgroup:
          type: [string, 'null']
        n_band:
          type: [string, 'null']
        children_band:
          type: [string, 'null']
        min_height_cm:
          type: [number, 'null']
        max_height_cm:
          type: [number, 'null']
    LeftOut:
      description: A group, a chart or a stratum that was not published. `children` starts its band.
      type: object
      required: [group, children, reason, message, measure, sex, subgroup]
      properties:
        group:
          type: [string, 'null']
        children: {type: integer}
        reason: {type: string}
        message: {type: string}
        measure:
          type: [string, 'null']
        sex:
          anyOf:
          - enum: [female, male]
          - {type: 'null'}
        subgroup:
          type: [string, 'null']
    ReferenceEntry:
      description: '`reference` pins this version. `origin` is builtin, table, or the kind of job.


        Under a name, each count is the start of its band, and ages are rounded outwards.'
      type: object
      required: [source, terms, coverage, name, reference, version, origin, role, groups, baseline, gestation,
        left_out, notices, note, created_at]
      properties:
        source: {type: string}
        terms: {type: string}
        coverage:
          type: array
          items: {$ref: '#/components/schemas/Coverage'}
        name: {type: string}
        reference: {type: string}
        version:
          type: [integer, 'null']
        origin: {type: string}
        role:
          anyOf:
          - enum: [model, reference, standard]
          - {type: 'null'}
        groups:
          type: array
          items: {type: string}
        baseline:
          type: [string, 'null']
        gestation:
          anyOf:
          - enum: [always, never, preterm]
          - {type: 'null'}
        left_out:
          type: array
          items: {$ref: '#/components/schemas/LeftOut'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        note:
          type: [string, 'null']
        created_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
      examples:
      - source: 'WHO: the 2006 Child Growth Standards to five years, then the 2007 Growth Reference.'
        terms: Read from the RCPCH's rcpchgrowth package (AGPL-3.0-or-later). The tables are the World
          Health Organization's, and its terms apply.
        coverage:
        - {measure: height, sex: female, min_age_years: 0.0, max_age_years: 19.0, group: null, n: null,
          children: null, subgroup: null, n_band: null, children_band: null, min_height_cm: null, max_height_cm: null}
        baseline: null
        gestation: preterm
        name: who
        reference: who
        version: null
        origin: builtin
        groups: []
        left_out: []
        role: reference
        notices: []
        note: null
        created_at: null
    ReferencePage:
      description: The built-in references, then the owner's by name. `next` is the path of the next page.
      type: object
      required: [items, next]
      properties:
        items:
          type: array
          items: {$ref: '#/components/schemas/ReferenceEntry'}
        next:
          type: [string, 'null']
    VersionEntry:
      description: '`restored_from` is the earlier version that this one is a copy of.'
      type: object
      required: [version, reference, created_at, note, status, origin, restored_from, retired_at]
      properties:
        version: {type: integer}
        reference: {type: string}
        created_at: {type: string, format: date-time}
        note:
          type: [string, 'null']
        status:
          enum: [current, retired, superseded]
        origin: {type: string}
        restored_from:
          type: [integer, 'null']
        retired_at:
          anyOf:
          - {type: string, format: date-time}
          - {type: 'null'}
    VersionList:
      description: The oldest first.
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: {$ref: '#/components/schemas/VersionEntry'}
    ChartName:
      description: One sex's curves of one measure, in a group or in a subgroup of it.
      type: object
      required: [group, subgroup, measure, sex]
      properties:
        group:
          type: [string, 'null']
        subgroup:
          type: [string, 'null']
        measure: {type: string}
        sex:
          enum: [female, male]
    MovedChart:
      description: 'The largest move of the 2nd, 50th or 98th `centile`, in SDs of the earlier chart.


        It is positive if the centile rose, and lies at an age between the two that are given.'
      type: object
      required: [group, subgroup, measure, sex, largest_move_sd, centile, min_age_years, max_age_years]
      properties:
        group:
          type: [string, 'null']
        subgroup:
          type: [string, 'null']
        measure: {type: string}
        sex:
          enum: [female, male]
        largest_move_sd: {type: number}
        centile: {type: integer}
        min_age_years: {type: number}
        max_age_years: {type: number}
    VersionChanges:
      description: What changed between two versions. `moved` has the largest move first.
      type: object
      required: [summary, added, removed, moved, unchanged, from_version, to_version]
      properties:
        summary: {type: string}
        added:
          type: array
          items: {$ref: '#/components/schemas/ChartName'}
        removed:
          type: array
          items: {$ref: '#/components/schemas/ChartName'}
        moved:
          type: array
          items: {$ref: '#/components/schemas/MovedChart'}
        unchanged: {type: integer}
        from_version: {type: integer}
        to_version: {type: integer}
    CentileCurve:
      description: 'Values at corrected ages, null where there is none. A fitted chart has a 95% band.


        Weight for height has no ages: its curves run along `height_cm`, in each `position`.'
      type: object
      required: [z, centile, age_years, value, lower, upper, height_cm, position]
      properties:
        z: {type: number}
        centile: {type: number}
        age_years: {$ref: '#/components/schemas/Numbers'}
        value:
          type: array
          items:
            type: [number, 'null']
        lower:
          anyOf:
          - type: array
            items:
              type: [number, 'null']
          - {type: 'null'}
        upper:
          anyOf:
          - type: array
            items:
              type: [number, 'null']
          - {type: 'null'}
        height_cm:
          anyOf:
          - type: array
            items: {type: number}
          - {type: 'null'}
        position:
          type: [string, 'null']
    ReferenceCurves:
      description: The centile curves of one measure and sex. `reference` pins the version that was used.
      type: object
      required: [measure, sex, group, unit, curves, notices, reference]
      properties:
        measure: {type: string}
        sex:
          enum: [female, male]
        group:
          type: [string, 'null']
        unit: {type: string}
        curves:
          type: array
          items: {$ref: '#/components/schemas/CentileCurve'}
        notices:
          type: array
          items: {$ref: '#/components/schemas/Notice'}
        reference: {type: string}
      examples:
      - measure: height
        sex: female
        group: null
        unit: cm
        curves:
        - z: -2.0
          centile: 2.275
          age_years: [1.0, 2.0]
          value: [68.86, 79.28]
          lower: null
          upper: null
          height_cm: null
          position: null
        notices: []
        reference: uk-who
    Health:
      type: object
      required: [status]
      properties:
        status:
          enum: [ok]
  securitySchemes:
    key: {type: http, scheme: bearer}
  responses:
    '400':
      description: 'The body could not be read: it broke off, or is not JSON.'
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '401':
      description: The key is missing or unknown.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '403':
      description: A read-only key can only read named references, and make immediate calls against them.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '404':
      description: Nothing of this owner's has that id or name.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '409':
      description: The job has no result, or none yet.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '410':
      description: That version was retired, and is erased.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '412':
      description: If-Match does not name the current version.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '413':
      description: The body, or what the owner has stored, is past its limit.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '414':
      description: The URL is longer than 8 kB.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '422':
      description: The request or its data is wrong, or past a limit.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '428':
      description: The name has other content, and If-Match is missing.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    '429':
      description: The owner has too many unfinished jobs, or downloads under way.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
      headers:
        Retry-After:
          schema: {type: string}
    '503':
      description: Storage is down or full, or the service is busy. Try again after Retry-After seconds.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
      headers:
        Retry-After:
          schema: {type: string}
