#!/bin/sh
# A complete solution of this task (ref-30369eb083).
set -e
cd /workspace
printf %s '42
' > ./answer.json
echo 'Wrote the solution (ref-30369eb083).'
