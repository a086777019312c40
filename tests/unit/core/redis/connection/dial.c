/* A name with two addresses, both on loopback. */
#include "core/redis/connection/dial.h"
#include "unit.h"

#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

static struct sockaddr_in places[2];
static struct evutil_addrinfo addresses[2] = {
    {.ai_addr = (struct sockaddr *)&places[0],
     .ai_addrlen = sizeof places[0],
     .ai_next = &addresses[1]},
    {.ai_addr = (struct sockaddr *)&places[1], .ai_addrlen = sizeof places[1]},
};

/* These two take the place of libevent's. */
int evutil_getaddrinfo(UNUSED const char *nodename, UNUSED const char *servname,
                       UNUSED const struct evutil_addrinfo *hints_in, struct evutil_addrinfo **res)
{
    *res = addresses;
    return 0;
}

void evutil_freeaddrinfo(UNUSED struct evutil_addrinfo *ai)
{
}

static int bound_to(struct sockaddr_in *place)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    *place = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    assert_int_equal(bind(fd, (struct sockaddr *)place, sizeof *place), 0);
    getsockname(fd, (struct sockaddr *)place, &(socklen_t){sizeof *place});
    return fd;
}

struct outcome {
    bool is_known;
    int fd;
    const char *problem;
};

static void keep_outcome(void *owner, int fd, const char *problem)
{
    *(struct outcome *)owner = (struct outcome){true, fd, problem};
}

static struct outcome dial_both(void)
{
    struct event_base *base = loop_new();
    struct outcome outcome = {0};
    struct dial *dial = dial_start(base, &(struct endpoint){"both", 1}, keep_outcome, &outcome);

    alarm(30); /* Linux itself gives up on a silent address after two minutes */
    loop_run_until(base, &outcome.is_known);
    dial_free(dial);
    event_base_free(base);
    return outcome;
}

static void assert_reaches_the_second(void)
{
    struct sockaddr_in peer = {0};

    assert_int_equal(listen(bound_to(&places[1]), 1), 0);
    getpeername(dial_both().fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    assert_int_equal(peer.sin_port, places[1].sin_port);
}

TEST(an_address_that_refuses_is_passed_over)
{
    bound_to(&places[0]);
    assert_reaches_the_second();
}

TEST(a_silent_address_is_passed_over)
{
    int listener = bound_to(&places[0]);
    int filler = socket(AF_INET, SOCK_STREAM, 0);

    /* With its backlog full, a listener ignores further callers. */
    assert_int_equal(listen(listener, 0), 0);
    assert_int_equal(connect(filler, (struct sockaddr *)&places[0], sizeof places[0]), 0);
    assert_int_equal(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1), 1);
    assert_reaches_the_second();
}

TEST(it_fails_once_every_address_has)
{
    bound_to(&places[0]);
    bound_to(&places[1]);

    struct outcome outcome = dial_both();
    assert_int_equal(outcome.fd, -1);
    assert_string_equal(outcome.problem, "Connection refused");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_that_refuses_is_passed_over),
        cmocka_unit_test(a_silent_address_is_passed_over),
        cmocka_unit_test(it_fails_once_every_address_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
