#!/bin/bash
# The first process of a scenario's namespaces (see run.py): hides the host's homes and sockets,
# drops to an ordinary user and starts drive.py. Every process of the scenario ends with it.
set -euo pipefail
[ $$ = 1 ] || { echo "run me through run.py" >&2; exit 2; }

ip link set lo up
hostname devbox
mount -t tmpfs none /run
RIG=/run/rig
lend() { mkdir -p "$2" && mount --bind -o ro "$1" "$2"; }
lend "$PKGS" $RIG/pkgs
lend "$NODE" $RIG/node
lend "$PROJECT" $RIG/src/turfwatch
lend "$PYTHON_BASE" $RIG/PYTHON_BASE
lend "$PYTHON_ENV" $RIG/PYTHON_ENV
mkdir $RIG/run && mount --bind "$RUN" $RIG/run

printf 'root:x:0:0::/root:/bin/bash\ndev:x:1000:1000::/home/dev:/bin/bash\n' >$RIG/passwd
printf '127.0.0.1 localhost devbox\n' >$RIG/hosts
touch $RIG/profile $RIG/bash.bashrc
for file in passwd hosts profile bash.bashrc; do [ ! -e /etc/$file ] || mount --bind $RIG/$file /etc/$file; done
chmod 1777 $RIG/run/tmp
[ -z "$AS_ROOT" ] || chown 1000:1000 $RIG/run/home/dev
mount -t tmpfs none /root
mount --bind $RIG/run/home /home
mount --bind $RIG/run/tmp /tmp
# Python may have been in one of the folders that are now hidden.
for place in PYTHON_BASE PYTHON_ENV; do [ -e "${!place}/bin" ] || lend $RIG/$place "${!place}"; done

cd /home/dev
if [ -n "$AS_ROOT" ]; then become=(setpriv --reuid 1000 --regid 1000 --clear-groups)
else become=(unshare --map-user=1000 --map-group=1000); fi
"${become[@]}" env -i HOME=/home/dev USER=dev SHELL=/bin/bash LANG=C.UTF-8 TERM=xterm-256color \
    GIT_CONFIG_NOSYSTEM=1 PYTHONPATH=$RIG/src \
    PATH=$RIG/pkgs/node_modules/@anthropic-ai/claude-code-linux-x64:$RIG/pkgs/node_modules/opencode-linux-x64/bin:$RIG/pkgs/node_modules/.bin:$RIG/node/bin:/usr/bin:/bin \
    "$PYTHON" -u $RIG/src/turfwatch/tests/clients/drive.py "$1"
