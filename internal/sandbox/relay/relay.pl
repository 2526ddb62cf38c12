# The sandbox's end of a gateway. gateway.go describes the frames.
use strict;
use warnings;
use IO::Socket::INET;

$SIG{PIPE} = 'IGNORE';
my @listeners = grep { $_ } map { IO::Socket::INET->new(LocalAddr => "127.0.0.1:$_", Listen => 512, ReuseAddr => 1) } @ARGV;
my ($input, $output, $count, %clients) = ('', '', 0);

sub frame { $output .= pack('N N/a*', @_) }

binmode $_ for \*STDIN, \*STDOUT;
STDOUT->blocking(0);    # waiting here while the host waits to send would stop both
frame(0, '');
while (1) {
    my ($readable, $writable) = ('', '');
    vec($readable, fileno $_, 1) = 1 for \*STDIN, @listeners, map { $_->{socket} } values %clients;
    vec($writable, fileno $_->{socket}, 1) = 1 for grep { @{ $_->{queue} } } values %clients;
    vec($writable, 1, 1) = 1 if length $output;
    next if select($readable, $writable, undef, undef) < 0;
    substr($output, 0, syswrite(STDOUT, $output) // 0, '') if vec($writable, 1, 1);
    for my $id (keys %clients) {
        my ($socket, $queue) = @{ $clients{$id} }{qw(socket queue)};
        my $open = 1;
        if (vec($readable, fileno $socket, 1)) {
            $open = sysread($socket, my $data, 65536);
            frame($id, $data) if $open;
        }
        if ($open && vec($writable, fileno $socket, 1)) {
            $open = syswrite($socket, $queue->[0]);    # the empty frame that ends a connection writes nothing
            substr($queue->[0], 0, $open // 0, '');
            shift @$queue if $queue->[0] eq '';
        }
        next if $open;
        delete $clients{$id};
        frame($id, '');
    }
    for my $listener (grep { vec($readable, fileno $_, 1) } @listeners) {
        my $socket = $listener->accept or next;
        $socket->blocking(0);
        $clients{ ++$count } = { socket => $socket, queue => [] };
        frame($count, $listener->sockport);
    }
    next unless vec($readable, 0, 1);
    sysread(STDIN, $input, 65536, length $input) or exit;
    while (length $input >= 8) {
        my ($id, $size) = unpack 'N N', $input;
        last if length $input < 8 + $size;
        push @{ $clients{$id}{queue} }, substr($input, 8, $size) if $clients{$id};
        substr($input, 0, 8 + $size, '');
    }
}
