lab world reset
[ -e paused ] || { lab world act pull; touch paused; sleep 600; }
lab world act pull
