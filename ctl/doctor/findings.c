#include "ctl/doctor/findings.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static void print_finding(struct finding finding, const char *problem)
{
    struct buffer text = {0};

    text_add_printable(&text, span_of(finding.where));
    buffer_add(&text, SPAN(": "));
    text_add_printable(&text, span_of(problem));
    buffer_add(&text, SPAN("\n    Remedy: "));
    text_add_printable(&text, span_of(finding.remedy));
    buffer_add_byte(&text, '\n');
    output_write(buffer_span(&text));
    buffer_free(&text);
}

void findings_add(struct findings *findings, struct finding finding, const char *problem, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, problem);
    vsnprintf(text, sizeof text, problem, arguments);
    va_end(arguments);

    findings->count++;
    if (findings->is_json)
        output_json(JSON_OBJECT_OF(
            {"check", json_c_text(finding.check)}, {"where", json_c_text(finding.where)},
            {"problem", json_c_text(text)}, {"remedy", json_c_text(finding.remedy)}));
    else
        print_finding(finding, text);
}
