openapi: 3.1.0
info:
  title: queue-work
  version: "1"
  description: The API of `queue-ctl serve`. application.md explains it, and has examples.
servers:
  - url: http://127.0.0.1:8377
security:
  - token: []

paths:
  /v1/jobs:
    post:
      operationId: pushJobs
      summary: Push a job, or an array of jobs. If one is bad, none is pushed.
      parameters:
        - name: Idempotency-Key
          in: header
          description: A request that repeats the key and the body gets the first answer.
          schema: {type: string, minLength: 1, maxLength: 255}
        - name: traceparent
          in: header
          description: A W3C trace context, for the handler. One that is not valid is left out.
          schema: {type: string}
      requestBody:
        required: true
        description: 1 MiB at most.
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/NewJob"
                - {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/NewJob"}}
      responses:
        "201":
          description: Redis has the jobs. An array is answered with an array, in the same order.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Pushed"
                  - {type: array, items: {$ref: "#/components/schemas/Pushed"}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/NotAccepted"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/KeyReused"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "504": {$ref: "#/components/responses/OutcomeUnknown"}

  /v1/jobs/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
      - name: queue
        in: query
        description: The job's queue, unless that is the default one.
        schema: {type: string}
    get:
      operationId: getJob
      summary: The state of a job or chain, with its progress, its result or the cause of its failure.
      parameters:
        - name: wait
          in: query
          description: Answer when the job ends, or after this duration. 5m at most.
          schema: {type: string, examples: [30s]}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/NotAccepted"}
        "404": {$ref: "#/components/responses/NoJob"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: cancelJob
      summary: Cancel a job or chain, and stop it if it runs. Safe to repeat.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/NotAccepted"}
        "404": {$ref: "#/components/responses/NoJob"}
        "409":
          description: It is done, failed or lost already.
          content:
            application/json:
              schema:
                type: object
                required: [error, state]
                additionalProperties: false
                properties:
                  error: {type: string}
                  state: {enum: [done, failed, lost]}
        "503": {$ref: "#/components/responses/Unavailable"}
        "504": {$ref: "#/components/responses/OutcomeUnknown"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  responses:
    Job:
      description: The job.
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
    BadRequest:
      description: The request is malformed, or has a bad value.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NoToken:
      description: The API's token is missing or wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotAccepted:
      description: The server does not accept this job, data or queue.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NoJob:
      description: No such job came to this queue through the API, or its result has expired.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: The body is past the limit.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    KeyReused:
      description: The Idempotency-Key was first sent with another body.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unavailable:
      description: Redis is away or full, or the server is busy. This request changed nothing.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    OutcomeUnknown:
      description: Redis may or may not have carried out the request, or a part of it.
      content:
        application/json:
          schema:
            type: object
            required: [error, outcome]
            additionalProperties: false
            properties:
              error: {type: string}
              outcome: {const: unknown}
              jobs:
                description: >-
                  After a push with no Idempotency-Key: for each job the id that it has if it was
                  queued, or null if it certainly was not.
                type: array
                items: {oneOf: [{$ref: "#/components/schemas/Pushed"}, {type: "null"}]}

  schemas:
    Id: {type: string, format: uuid}
    Duration: {type: [string, number], description: "Seconds, or with a unit: 250ms, 5m, 1h30m."}
    Time: {type: [string, number], description: "Such as 2027-03-27T14:30:00Z, or Unix seconds."}

    NewJob:
      type: object
      description: >-
        All but `job` and `data` are the options of `dispatch`: see dispatch.md. A name may have `_`
        for `-`, and null stands for an option that is not given.
      required: [job]
      additionalProperties: false
      properties:
        job: {type: string, description: A name that --accept allows.}
        data: {description: "Any JSON. It reaches the handler byte for byte.", default: {}}
        queue: {type: string}
        group: {type: string}
        tag: {type: [string, array], items: {type: string}}
        delay: {$ref: "#/components/schemas/Duration"}
        at: {$ref: "#/components/schemas/Time"}
        front: {type: boolean}
        expires: {$ref: "#/components/schemas/Duration"}
        tries: {type: integer, minimum: 0}
        backoff: {type: [string, number, array], items: {$ref: "#/components/schemas/Duration"}}
        timeout: {$ref: "#/components/schemas/Duration"}
        retry-until: {type: [string, number], description: A time or a duration.}
        replicas: {type: integer, minimum: 0}
        unique: {type: boolean}
        unique-key: {type: string}
        debounce: {$ref: "#/components/schemas/Duration"}
        keep-result: {$ref: "#/components/schemas/Duration", default: 1h}
        then: {type: [string, array], items: {type: string}}
        catch: {type: string}
        finally: {type: string}

    Pushed:
      type: object
      required: [id]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        duplicate: {const: true, description: "The job is unique, and the id is an earlier job's."}

    Job:
      type: object
      required: [id, queue, state]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        queue: {type: string}
        state: {enum: [delayed, ready, running, done, failed, cancelled, lost]}
        attempt: {type: integer, minimum: 1, description: The number of the one that runs.}
        progress: {type: integer, minimum: 0, maximum: 100, description: In percent.}
        note: {type: string, description: The text that came with the progress.}
        result: {type: string, description: "Of a job that is done, without its last newline."}
        reason: {type: string, description: The cause of its failure.}
        output: {type: string, description: The last output of a job that has failed.}
        runs_on:
          const: true
          description: A stock Laravel worker had the cancelled job, and cannot be told to stop.

    Error:
      type: object
      required: [error]
      additionalProperties: false
      properties:
        error: {type: string, description: The cause.}
