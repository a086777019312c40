#include "core/laravel/release.h"

#include "base/clock.h"
#include "core/config/config.h"
#include "core/laravel/ask.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

/* Capistrano, Deployer, Envoyer and Forge all call it this. */
#define USUAL_LINK "current"

enum {
    CHECK_MS = 1000,
    /* A deploy may remove a link or a folder just before it makes the new one. */
    MAX_MISSES = 5,
};

struct watched_app {
    const struct laravel_app *app;
    char *release; /* the oldest in which PHP may still run; NULL if unknown */
    int misses;
};

static struct {
    char *path;         /* of the working directory; NULL if we are not to follow it */
    bool may_hide_link; /* a monitor started us, perhaps through a link that we did not find */
    bool has_seen_restart;
    struct timer *timer;
    const struct release_listener *listener; /* NULL after on_end */
    void *owner;
    struct watched_app *apps;
    size_t app_count;
} self;

/* What follows `outer` in `inner`: nothing, or a slash and more. NULL if it is not inside. */
static const char *path_after(const char *outer, const char *inner)
{
    size_t size = strlen(outer);
    bool is_inside = strncmp(inner, outer, size) == 0 && (!inner[size] || inner[size] == '/');

    return is_inside ? inner + size : NULL;
}

static bool has_link(const char *path)
{
    char *real = realpath(path, NULL);
    const char *rest = real ? path_after(real, path) : NULL;
    bool is_direct = rest && strspn(rest, "/.") == strlen(rest);

    free(real);
    return !is_direct;
}

/* A desktop's terminals inherit systemd's variables too, but from a distant ancestor. */
static bool has_monitor(void)
{
    const char *started = getenv("SYSTEMD_EXEC_PID"); /* since systemd 248 */
    int64_t pid;

    if (getenv("SUPERVISOR_ENABLED"))
        return true;
    if (started)
        return span_to_count(span_of(started), &pid) && (pid == getpid() || pid == getppid());
    return getenv("INVOCATION_ID") && getppid() == 1;
}

struct link_search {
    const char *here;
    char *usual; /* `here` by way of USUAL_LINK */
    char *other; /* a link of another name, straight to `here` */
    size_t other_count;
};

static void consider_link(struct link_search *search, const char *folder, const char *name)
{
    char *link = text_format("%s/%s", folder, name);
    char *target = realpath(link, NULL);
    bool leads_down = target && !path_after(target, folder) && !path_after(link, search->here);
    const char *rest = leads_down ? path_after(target, search->here) : NULL;

    if (rest && strcmp(name, USUAL_LINK) == 0)
        search->usual = text_format("%s%s", link, rest);
    else if (rest && !*rest && search->other_count++ == 0)
        search->other = text_copy(link);
    free(target);
    free(link);
}

/* Anyone could have put a link in a world-writable folder, and could point it at other code. */
static void search_folder(struct link_search *search, const char *folder)
{
    const char *path = *folder ? folder : "/";
    DIR *entries = config_trust_folder(path, "", &(struct error){0}) == 0 ? opendir(path) : NULL;

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN)
            consider_link(search, folder, entry->d_name);
    closedir(entries);
}

/* Under a monitor we need not rely on an unusual name: it can start us again in the right place. */
static char *path_through_link(const char *here)
{
    struct link_search search = {.here = here};
    char *folder = text_copy(here);

    for (char *slash; !search.usual && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        search_folder(&search, folder);
    }
    free(folder);
    if (!search.usual && search.other_count == 1 && !has_monitor())
        return search.other;
    free(search.other);
    return search.usual;
}

void release_find_link(const struct command_line *line)
{
    const char *named = command_line_value(line, "laravel");

    if (named ? *named == '/' : !laravel_is_in(NULL))
        return;
    if (!(self.path = get_current_dir_name()) || has_link(self.path))
        return;

    char *linked = path_through_link(self.path);
    self.may_hide_link = !linked && has_monitor();
    if (linked) {
        free(self.path);
        self.path = linked;
        setenv("PWD", linked, true);
    }
}

void release_follow_link(void)
{
    if (self.path && chdir(self.path) == 0)
        setenv("PWD", self.path, true);
}

static void end(const struct error *reason)
{
    const struct release_listener *listener = self.listener;

    self.listener = NULL;
    if (listener)
        listener->on_end(self.owner, reason);
}

static void check_app(struct watched_app *watched)
{
    const char *folder = watched->app->folder;
    struct error reason;

    if (laravel_is_in(folder)) {
        watched->misses = 0;
        if (watched->release && laravel_is_in(watched->release))
            return;
        free(watched->release);
        watched->release = realpath(folder, NULL);
        if (self.listener->on_replaced)
            self.listener->on_replaced(self.owner);
    } else if (++watched->misses >= MAX_MISSES) {
        error_set(&reason, EX_CONFIG,
                  "the application in %s has been removed; if that was an old release, give "
                  "--laravel the path of the link to the current one",
                  folder);
        end(&reason);
    }
}

static void check(UNUSED void *owner)
{
    if (self.has_seen_restart) /* before there was a listener */
        release_note_restart();
    release_follow_link();
    for (size_t i = 0; i < self.app_count && self.listener; i++)
        check_app(&self.apps[i]);
    timer_start(self.timer, CHECK_MS);
}

void release_watch_start(struct event_base *base, const struct release_listener *listener,
                         void *owner)
{
    self.timer = timer_new(base, check, NULL);
    self.listener = listener;
    self.owner = owner;
    if (self.app_count > 0)
        timer_start_soon(self.timer);
}

void release_watch_stop(void)
{
    timer_free(self.timer);
    while (self.app_count > 0)
        free(self.apps[--self.app_count].release);
    free(self.apps);
    self.apps = NULL;
    self.timer = NULL;
    self.listener = NULL;
}

static void take_last_restart(void *owner, const json_t *row)
{
    ((struct laravel_app *)owner)->last_restart = json_get_count(row, "time");
}

void release_watch(struct laravel_app *app)
{
    const struct laravel_question question = {
        .words = (const char *const[]){"last-restart", "queue:locate", NULL},
        .on_row = take_last_restart,
        .owner = app,
    };

    for (size_t i = 0; i < self.app_count; i++)
        if (self.apps[i].app == app)
            return;
    self.apps = reallocate(self.apps, self.app_count + 1, sizeof *self.apps);
    self.apps[self.app_count++] = (struct watched_app){app, .release = realpath(app->folder, NULL)};
    if (self.timer)
        timer_start(self.timer, CHECK_MS);

    if (self.may_hide_link && path_after(self.path, app->folder) && !has_link(app->folder)) {
        app->last_restart = unix_ms() / 1000; /* This stays if the cache is away. */
        laravel_ask(app, &question, &(struct error){0});
    }
}

void release_note_restart(void)
{
    struct error reason;

    self.has_seen_restart = true;
    error_set(&reason, EX_OK,
              "queue:restart was run: exiting, for the process monitor to start the current "
              "release; with --laravel=/PATH there is no need to");
    end(&reason);
}
