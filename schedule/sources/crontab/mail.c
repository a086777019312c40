#include "schedule/sources/crontab/mail.h"

#include "base/identity.h"
#include "base/text.h"
#include "core/process/program_path.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MAX_VALUE_BYTES = 900, /* a line of a header has 998 at most */
    MAX_COMMAND_BYTES = 200,
    ENCODED_WORD_BYTES = 18, /* which keeps a line of encoded words within 76 */
};

int mail_settings_read(struct mail_settings *settings, struct span name, struct span value,
                       struct error *error)
{
    struct span *const fields[] = {&settings->to, &settings->from, &settings->content_type,
                                   &settings->transfer_encoding};
    int64_t index =
        list_position(SPAN("MAILTO,MAILFROM,CONTENT_TYPE,CONTENT_TRANSFER_ENCODING"), name);

    if (index < 0)
        return 0;
    if (value.size > MAX_VALUE_BYTES)
        return fail(error, EX_CONFIG, "%.*s is longer than the limit of %d bytes", SPAN_ARGS(name),
                    MAX_VALUE_BYTES);
    for (size_t i = 0; i < value.size; i++)
        if (iscntrl((unsigned char)value.data[i]) && value.data[i] != '\t')
            return fail(error, EX_CONFIG, "%.*s holds a control character", SPAN_ARGS(name));
    *fields[index] = span_trim(value);
    return 0;
}

/* Text that is not ASCII, or that a reader would decode, goes as RFC 2047's encoded words. */
static void add_header_text(struct buffer *out, struct span text)
{
    bool is_plain = !span_find(text, SPAN("=?"));

    for (size_t i = 0; i < text.size; i++)
        is_plain &= isascii((unsigned char)text.data[i]) != 0;
    if (is_plain) {
        buffer_add(out, text);
        return;
    }
    while (text.size > 0) {
        struct span word = utf8_head(text, ENCODED_WORD_BYTES);
        text = span_after(text, word.size);
        buffer_add(out, SPAN("=?UTF-8?Q?"));
        for (size_t i = 0; i < word.size; i++)
            buffer_printf(out, "=%02X", (unsigned char)word.data[i]);
        buffer_add(out, text.size > 0 ? SPAN("?=\n ") : SPAN("?="));
    }
}

static struct span or_else(struct span value, struct span usual)
{
    return value.size > 0 ? value : usual;
}

static char *header_of(const struct mail_settings *settings, const char *user, const char *command)
{
    struct buffer header = {0}, subject = {0};

    buffer_printf(&subject, "Cron <%s@%s> ", user, identity_host());
    text_add_printable(&subject, utf8_head(span_of(command), MAX_COMMAND_BYTES));
    buffer_printf(&header, "From: %.*s (Cron Daemon)\nTo: %.*s\nSubject: ",
                  SPAN_ARGS(or_else(settings->from, or_else(span_of(user), SPAN("root")))),
                  SPAN_ARGS(settings->to));
    add_header_text(&header, buffer_span(&subject));
    buffer_printf(&header,
                  "\nMIME-Version: 1.0\nContent-Type: %.*s\nContent-Transfer-Encoding: %.*s\n"
                  "Auto-Submitted: auto-generated\n\n",
                  SPAN_ARGS(or_else(settings->content_type, SPAN("text/plain; charset=UTF-8"))),
                  SPAN_ARGS(or_else(settings->transfer_encoding, SPAN("8bit"))));
    buffer_free(&subject);
    buffer_text(&header);
    return header.data;
}

static char *find_sendmail(void)
{
    const char *own = getenv("PATH");
    char *folders = text_format("%s:/usr/sbin:/usr/lib", own ? own : "");
    char *found = program_path_find("sendmail", folders);

    free(folders);
    return found;
}

void mail_prepare(struct document *document, struct task *task,
                  const struct mail_settings *settings, const char *user)
{
    if (settings->to.size == 0)
        return;
    task->mail_header = document_keep(document, header_of(settings, user, task->action));

    char *sendmail = find_sendmail();
    if (!sendmail)
        return;

    /* -t takes the recipients from the header, where none can pass for an option. */
    char *const words[] = {
        document_keep(document, sendmail),
        "-FCronDaemon",
        "-i",
        "-odi",
        "-oem",
        "-t",
        settings->from.size > 0 ? "-f" : NULL,
        document_keep(document, span_copy(settings->from)),
        NULL,
    };
    task->commands[COMMAND_MAIL] =
        memcpy(document_keep(document, allocate(1, sizeof words)), words, sizeof words);
}
