# Places and small helpers shared by the scripts in dev/.

CACHE=${TRINO2ES_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/trino2es}

# Not under $HOME: started by root, the search servers run as nobody, who cannot enter it.
STATE=${TRINO2ES_STACK_DIR:-/var/tmp/trino2es-stack-$EUID}

say() { echo "$*" >&2; }

die() {
	say "$0: $*"
	exit 1
}

have() { command -v "$1" >/dev/null; }

# in_parallel FUNCTION ARG... calls FUNCTION once for each ARG, and fails if any call does.
in_parallel() {
	local function=$1 arg pid pids=() failed=0
	shift
	for arg in "$@"; do
		"$function" "$arg" &
		pids+=($!)
	done
	for pid in ${pids[@]+"${pids[@]}"}; do wait "$pid" || failed=1; done
	return "$failed"
}

# with_progress TEXT COMMAND... says TEXT every ten seconds for as long as COMMAND runs.
with_progress() {
	local text=$1 began=$SECONDS ticks status=0
	shift
	# The reader ends at once when the pipe closes, even if this script is interrupted.
	exec {ticks}> >(until read -rt 10 || (($? <= 128)); do say "$text ($((SECONDS - began)) s)"; done)
	"$@" {ticks}>&- || status=$?
	exec {ticks}>&-
	return "$status"
}

# with_lock FILE COMMAND... makes a second caller wait for the first.
with_lock() {
	local file=$1
	shift
	mkdir -p "$(dirname "$file")"
	(
		flock 9
		"$@"
	) 9>"$file"
}
