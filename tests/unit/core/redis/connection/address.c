#include "core/redis/connection/address.h"
#include "unit.h"

TEST(each_form_is_shown_without_its_secrets)
{
    static const char *const forms[][2] = {
        {"redis://host", "redis://host:6379"},
        {"REDIS://host:/", "redis://host:6379"},
        {" redis://u:secret@host:1/3\r\n", "redis://host:1/3"},
        {"redis://host?family=0&&socket_timeout=5&maxRetriesPerRequest=null", "redis://host:6379"},
        {"redis://host?password=secret&ssl=True", "rediss://host:6379"},
        {"redis://host?ssl_cert_reqs=required", "rediss://host:6379"},
        {"valkeys://host#insecure", "valkeys://host:6379"},
        {"redis://secret@[::1]:2?db=4", "redis://[::1]:2/4"},
        {"rediss://:secret@a,b:7?cacert=/secret", "rediss://a:6379,b:7"},
        {"unix://:secret@/run/a%20b.sock?db=2", "unix:///run/a b.sock?db=2"},
        {"redis+sentinel://a,[::1]/jobs/5?sentinel-password=secret",
         "redis+sentinel://a:26379,[::1]:26379/jobs/5"},
    };
    struct redis_address address;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_int_equal(redis_address_parse(forms[i][0], &address, &error), 0);
        assert_string_equal(address.display, forms[i][1]);
        redis_address_free(&address);
    }
}

TEST(logins_and_settings_are_decoded)
{
    struct redis_address address;
    struct error error;

    assert_int_equal(redis_address_parse("rediss+sentinel://a%3Ab:p%2F+@:x@h/s?sentinel-tls=false&"
                                         "sentinel-username=w&sentinel-password=%26=&cert=%2Fc",
                                         &address, &error),
                     0);
    assert_string_equal(address.login.username, "a:b");
    assert_string_equal(address.login.password, "p/+@:x");
    assert_string_equal(address.sentinel_login.username, "w");
    assert_string_equal(address.sentinel_login.password, "&=");
    assert_string_equal(address.tls.certificate_file, "/c");
    assert_true(address.uses_tls && !address.sentinels_use_tls);
    redis_address_free(&address);
}

TEST(a_bad_url_is_refused_without_being_quoted)
{
    static const char *const urls[] = {
        "",
        "secret",
        "http://:secret@host",
        "redis://",
        "redis://:secret",
        "redis://:sec/ret@host",
        "redis://u:1?secret@host",
        "redis://:secret#@host",
        "redis://host:0",
        "redis://host:65536",
        "redis://[::1",
        "redis://[::1]x",
        "redis://a,,b",
        "redis://host/secret",
        "redis://host?cacert=secret",
        "redis://host?sentinel-password=secret",
        "rediss://host?key=secret",
        "rediss://host?insecure=secret",
        "rediss://host?min-tls=secret",
        "rediss://host?check-name=secret",
        "rediss://host?verify-depth=secret",
        "redis://host?fingerprint=secret",
        "redis+sentinel://host",
        "redis+sentinel://u:1/secret@host",
        "unix://secret",
        "unix:///run/redis.sock?tls=true",
        "rediss://host?ssl=false",
        "rediss://host?ssl_cert_reqs=secret",
        "redis://host?ssl_ca_certs=secret",
        "redis://host?secret",
        "redis://user:1?secret=x@host",
        "redis://host?password=a&secret=b",
    };
    struct redis_address address;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        assert_int_equal(redis_address_parse(urls[i], &address, &error), -1);
        assert_null(strstr(error.message, "secret"));
    }
}

TEST(a_clusters_endpoints_are_read)
{
    struct endpoint endpoint;

    assert_true(endpoint_read(SPAN("::1:7000"), "usual", &endpoint));
    assert_string_equal(endpoint_text(&endpoint).text, "[::1]:7000");
    assert_true(endpoint_read(SPAN(":7001"), "usual", &endpoint));
    assert_string_equal(endpoint_text(&endpoint).text, "usual:7001");
    assert_false(endpoint_read(SPAN("?:7002"), "usual", &endpoint));
    assert_false(endpoint_read(SPAN("host"), "usual", &endpoint));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_is_shown_without_its_secrets),
        cmocka_unit_test(logins_and_settings_are_decoded),
        cmocka_unit_test(a_bad_url_is_refused_without_being_quoted),
        cmocka_unit_test(a_clusters_endpoints_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
