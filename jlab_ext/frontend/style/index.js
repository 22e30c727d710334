import "./base.css";
import "./runs.css";
import "./view.css";
import "./judge.css";
import "./chat.css";
import "./transcript.css";
