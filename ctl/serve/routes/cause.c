#include "ctl/serve/routes/cause.h"

#include "base/case_fold.h"
#include "base/text.h"

#include <ctype.h>

enum {
    MAX_CAUSE_BYTES = 200,
    MAX_CODE_BYTES = 5,
    MAX_DIGITS_IN_NAME = 2,
    MAX_LEAD_BYTES = 24, /* of the text before a code, in which a word may announce it */
};

static const char DIGITS[] = "0123456789";
static const char JOINERS[] = "._-+@";

static bool is_among(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* How many of the text's first bytes are among `bytes`, or are not. */
static size_t run_size(struct span text, const char *bytes, bool are_among)
{
    size_t size = 0;

    while (size < text.size && is_among(text.data[size], bytes) == are_among)
        size++;
    return size;
}

static bool has_any(struct span text, const char *bytes)
{
    return run_size(text, bytes, false) < text.size;
}

/*
 * The size of the letter or digit that starts the text, or 0. The scripts that take three bytes or
 * more are mostly written without spaces, so they are never part of a word.
 */
static size_t letter_size(struct span text)
{
    if (text.size == 0 || !(*text.data & 0x80))
        return text.size > 0 && isalnum((unsigned char)*text.data);
    return utf8_character_size(text) == 2 ? 2 : 0;
}

/* A word goes on across joiners, so that 10.0.0.1, a-b@c.org and a UUID are one each. */
static struct span first_word(struct span text)
{
    size_t size = 0;

    for (size_t step; (step = letter_size(span_after(text, size))) > 0;) {
        size += step;
        size += size < text.size && is_among(text.data[size], JOINERS) &&
                letter_size(span_after(text, size + 1)) > 0;
    }
    return span_head(text, size);
}

/* `list` has words between commas. */
static bool is_listed(const char *list, struct span word)
{
    for (struct span rest = span_of(list), item; span_split(&rest, ',', &item);)
        if (text_equals_any_case(item, word))
            return true;
    return false;
}

/* As S3, OAuth2Client, psycopg2 or E11000: a stem, one number, and maybe more letters. */
static bool is_name_with_number(struct span stem, struct span number, struct span rest)
{
    static const char stems[] = "utf,iso,latin,sha,md,base,int,uint,float,ipv,http,tlsv,sslv,oauth,"
                                "boto,urllib,psycopg,sqlite,mysql,log,mp,pop,ec,s,v";
    bool is_capital = stem.size > 0 && isupper((unsigned char)*stem.data);

    if (has_any(rest, DIGITS) || stem.size == 0)
        return false;
    return (is_listed("ORA,E,TS,x", stem) && number.size >= 3 && number.size <= MAX_CODE_BYTES &&
            (is_capital || span_equals(number, SPAN("509")))) ||
           (number.size <= MAX_DIGITS_IN_NAME && is_capital) ||
           (number.size <= MAX_DIGITS_IN_NAME + 1 && is_listed(stems, stem));
}

/* Whether the word is an address, or has a number that is no part of a name. */
static bool may_vary(struct span word)
{
    struct span previous = NO_SPAN;

    if (word.size > 1 && has_any(word, "@"))
        return true;
    while (word.size > 0) {
        struct span part = span_head(word, run_size(word, JOINERS, false));
        struct span stem = span_head(part, run_size(part, DIGITS, false));
        struct span rest = span_after(part, stem.size);
        struct span number = span_head(rest, run_size(rest, DIGITS, true));

        /* Only a few names have a joiner before their number, and ids such as INV-17 do. */
        if (stem.size == 0 && is_listed("utf,latin,sha,ora", previous))
            stem = previous;
        if (number.size > 0 && !is_name_with_number(stem, number, span_after(rest, number.size)))
            return true;
        previous = part;
        word = span_after(word, part.size + (part.size < word.size));
    }
    return false;
}

/* Whether the text ends in a word that a code follows, in any of the commoner languages. */
static bool announces_code(struct span text)
{
    static const char endings[] =
        "status,signal,code,error,errno,err,exit,exception,sqlstate,http,https,smtp,ftp,sip,grpc,"
        "curl,response,returned,responded with,http/1.0,http/1.1,http/2,fehler,erreur,errore,erro,"
        "código,codice,kod,код,ошибка,статус,码,碼,错误,錯誤,状态,コード,エラー,ステータス,코드,"
        "오류";
    struct buffer lead = {0};
    bool is_found = false;

    while (text.size > 0 && is_among(span_end(text)[-1], " :=#([\"'"))
        text.size--;
    if (span_ends_with(text, SPAN("：")))
        text.size -= strlen("：");
    case_fold_add(&lead, utf8_tail(text, MAX_LEAD_BYTES));
    for (struct span rest = span_of(endings), ending; !is_found && span_split(&rest, ',', &ending);)
        is_found = span_ends_with(buffer_span(&lead), ending);
    buffer_free(&lead);
    return is_found;
}

static bool is_reply_code(struct span word)
{
    return word.size == 3 && is_among(*word.data, "345") && run_size(word, DIGITS, true) == 3;
}

/* As 5.1.1, which follows the code in a mail server's reply. */
static bool is_detailed_code(struct span word)
{
    return word.size >= 5 && word.size <= 7 && is_among(*word.data, "45") && word.data[1] == '.' &&
           word.data[3] == '.' && run_size(word, "0123456789.", true) == word.size &&
           !has_any(span_after(word, 4), ".");
}

/* A protocol's reply shows by its place too: "503 Service Unavailable", "550 5.1.1", ": 429". */
static bool is_code(struct span before, struct span word, struct span after)
{
    struct span next = first_word(span_after(after, after.size > 0));

    if (is_detailed_code(word))
        return true;
    if (span_ends_with(before, SPAN("HTTP/")) && word.size <= 3)
        return true;
    if (is_reply_code(word) && (before.size == 0 || span_ends_with(before, SPAN(": ")) ||
                                (span_starts_with(after, SPAN(" ")) && next.size > 0 &&
                                 (isupper((unsigned char)*next.data) || is_detailed_code(next)))))
        return true;
    return word.size <= MAX_CODE_BYTES && !has_any(word, JOINERS) && announces_code(before);
}

/* The names in a date, which a number or another such name follows. */
static bool is_in_date(struct span word, struct span after)
{
    static const char names[] =
        "mon,tue,wed,thu,fri,sat,sun,jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec";
    struct span next = first_word(span_after(after, run_size(after, ", ", true)));

    return word.size == 3 && isupper((unsigned char)*word.data) && is_listed(names, word) &&
           (has_any(next, DIGITS) || is_listed(names, next));
}

/* One star stands for all of a time or an address, however many parts that has. */
static void add_star(struct buffer *out, size_t start)
{
    size_t size = out->size;

    while (size > start && out->data[size - 1] == ':')
        size--;
    if (size > start && out->data[size - 1] == '*')
        out->size = size;
    else
        buffer_add_byte(out, '*');
}

void cause_add(struct buffer *out, struct span reason)
{
    size_t start = out->size;
    struct span line = NO_SPAN;

    span_split(&reason, '\n', &line);
    for (struct span rest = line; rest.size > 0 && out->size < start + MAX_CAUSE_BYTES;) {
        struct span word = first_word(rest), before = span_between(line.data, rest.data);
        size_t character_size = utf8_character_size(rest);

        if (word.size == 0)
            word = span_head(rest, character_size ? character_size : 1);
        rest = span_after(rest, word.size);
        if (is_in_date(word, rest) || (may_vary(word) && !is_code(before, word, rest)))
            add_star(out, start);
        else
            buffer_add(out, word);
    }
}

void cause_add_with_error(struct buffer *out, struct span reason, struct span error)
{
    cause_add(out, reason);
    if (error.size > 0) {
        buffer_add(out, SPAN(": "));
        cause_add(out, error);
    }
}
