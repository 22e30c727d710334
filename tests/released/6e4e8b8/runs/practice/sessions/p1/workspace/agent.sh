guess() { echo $1 > answer.json; lab submit; }
pause() { [ -e paused ] || { touch paused; sleep 600; }; }
case $ENVLAB_STAGE$ENVLAB_ROUND in
    prepare0) echo Ready. > summary.md ;;
    propose?) echo '[{"title": "near", "hypothesis": "Try 40."}]' > proposals.json ;;
    practice1) guess 30; echo '[{"id": "L1", "observed": "12 off", "inferred": "Go up",
        "evidence": [{"submission": 1}], "test_next": "40"}]' > playbook.json ;;
    practice2) guess 40; pause; guess 42; echo [] > playbook.json ;;
    trial? | implement2) guess 41 ;;
    *) guess 40; pause; guess 42; lab time --json; echo "$ENVLAB_SEED $ENVLAB_PARAMS" ;;
esac
