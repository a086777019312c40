<h1>Your team</h1>
<ul>
@foreach ($users as $user)
    <li>{{ $user->name }} ({{ $user->email }}), since {{ $user->created_at->toFormattedDateString() }}</li>
@endforeach
</ul>
