"""A PHP job's models are its tags. Where Horizon is installed, it must name the same ones."""

PUSH = r"""
class User extends Illuminate\Database\Eloquent\Model {}
class Order extends Illuminate\Database\Eloquent\Model {
    protected $primaryKey = 'code';
    public $incrementing = false;
}
class Whole { public function __construct(public $a = null, protected $b = null) {} }
class Brief {
    use Illuminate\Queue\SerializesModels;
    public function __construct(public $a = null, protected $b = null, private $c = null) {}
}
class Letter extends Illuminate\Mail\Mailable {
    use Illuminate\Queue\SerializesModels;
    public function __construct(public $a) {}
}
class Note extends Illuminate\Notifications\Notification {
    public function __construct(public $a) {}
}
$user = fn ($id) => (new User())->forceFill(['id' => $id]);
$users = fn (...$ids) => new Illuminate\Database\Eloquent\Collection(array_map($user, $ids));
$order = (new Order())->forceFill(['id' => 1, 'code' => 'é";}']);
foreach ([
    new Brief($user(17), $order, $users(17, 2, 3)),
    new Whole($order, $users(4, 5)),
    new Brief(serialize(new Brief($user(6))), [$user(7)], new Brief($user(8))),
    new Brief($users(), 1.5, $user(9)),
    new Illuminate\Mail\SendQueuedMailable(new Letter($user(10))),
    new Illuminate\Notifications\SendQueuedNotifications($user(11), new Note($user(12)), ['mail']),
    new Illuminate\Events\CallQueuedListener('Whole', 'handle', [new Brief($user(13))]),
    new Illuminate\Broadcasting\BroadcastEvent(new Brief($user(14))),
] as $job) {
    Queue::push($job);
}
"""
TAGS = [
    ["User:17", 'Order:é";}', "User:2", "User:3"], ['Order:é";}', "User:4", "User:5"], [],
    ["User:9"], ["User:10"], ["User:12"], ["User:13"], ["User:14"],
]


def test_a_jobs_models_are_its_tags(app, laravel, queue):
    laravel.evaluate(PUSH)
    for job, tags in zip(laravel.queue.ready(), TAGS):
        if horizons := job.pop("tags", None):
            assert list(horizons.values() if isinstance(horizons, dict) else horizons) == tags
        queue.push(**job)

    worker = app.drain("--concurrency=1", "--", "true")

    assert [row.get("tags", []) for row in worker.logged("success")] == TAGS


def test_horizons_tags_stand_in_place_of_the_models(app, laravel, queue):
    laravel.evaluate(PUSH)
    job = laravel.queue.ready()[-1]
    job.pop("pushedAt", None)
    queue.push(**job | {"tags": {"0": "own", "2": 5}, "pushedAt": "1.5"})
    queue.push(**job | {"tags": ["from a hook"]})

    worker = app.drain("--concurrency=1", "--", "true")

    tags = [row["tags"] for row in worker.logged("success")]
    assert tags == [["own", "5"], ["from a hook", "User:14"]]
