/* Any bytes are a YAML tree that can be written as JSON, or an error. */
#include "core/config/document.h"
#include "fuzz.h"
#include "proto/json/scan.h"

static void fuzz(struct span input)
{
    struct error error = {0};
    struct document *document = document_parse("/queue.yaml", input, &error);
    struct buffer json = {0};

    if (!document) {
        require(*error.message);
        return;
    }
    node_add_json(&json, &document->root);
    require(!scan_value(buffer_span(&json), SCAN_MAX_DEPTH).problem);
    buffer_free(&json);
    document_free(document);
}
