//! The Python process that TensorRT runs in, so that its aborts and hangs are not ours.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use trtmend_ir::error::{Error, Result};

use crate::python;

const SCRIPTS: &[(&str, &str)] = &[
    ("__main__.py", include_str!("child/__main__.py")),
    ("answers.py", include_str!("child/answers.py")),
    ("engines.py", include_str!("child/engines.py")),
    ("installation.py", include_str!("child/installation.py")),
];

/// For what takes a moment, unless its files are on a slow network.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// How soon a Ctrl-C takes effect.
const PULSE: Duration = Duration::from_millis(50);

/// One line from the child.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    Reply(Value),
    /// Bad input or a faulty installation.
    Error(String),
    Stage(Stage),
    Logged(String),
    Guessed(String),
}

/// How far the child has come with a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Start,
    Parse,
    Build,
    Run,
}

/// What the child said before its reply.
#[derive(Default)]
pub struct Notes {
    pub stage: Stage,
    /// TensorRT's errors in the last stage.
    pub logged: Vec<String>,
    /// The inputs whose values TensorRT needed, and was not given.
    pub guessed: Vec<String>,
}

/// Why there is no reply. The process is then over.
pub enum Silence {
    /// With the last line that it printed.
    Ended(ExitStatus, String),
    TimedOut(Duration),
}

pub struct Process {
    child: Child,
    messages: Receiver<Message>,
    printed: PathBuf,
}

impl Process {
    /// `folder` is private to this run.
    pub fn start(python: Option<&Path>, folder: &Path, products: &[&str]) -> Result<Self> {
        let (scripts, printed) = (folder.join("child"), folder.join("printed"));
        let prepare = || {
            fs::create_dir_all(&scripts)?;
            SCRIPTS.iter().try_for_each(|(name, text)| fs::write(scripts.join(name), text))?;
            fs::File::create(&printed)
        };
        let log = prepare().map_err(|source| Error::write(folder, source))?;
        let spawned = python::start(python, &scripts, |command| {
            command
                .args(products)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(log.try_clone()?)
                .spawn()
        });
        let mut child = spawned.map_err(|cause| {
            Error::Installation(format!(
                "found no TensorRT: {cause}. Name a Python with --python, and install TensorRT in it \
                 with `pip install tensorrt` or `pip install tensorrt-rtx`"
            ))
        })?;

        let (sender, messages) = mpsc::channel();
        let lines = BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n');
        // Other lines come from whatever Python runs at its start.
        let mut parsed =
            lines.map_while(io::Result::ok).filter_map(|it| serde_json::from_slice(&it).ok());
        thread::spawn(move || parsed.try_for_each(|message| sender.send(message)));
        Ok(Self { child, messages, printed })
    }

    pub fn send(&mut self, request: &Value) {
        // If the child has ended, `receive` says how.
        let stdin = self.child.stdin.as_mut().expect("it is piped");
        let _ = stdin.write_all(format!("{request}\n").as_bytes());
    }

    /// Waits for a reply. `pulse` is called many times a second, and ends the wait with an error.
    pub fn receive<T: DeserializeOwned>(
        &mut self,
        limit: Duration,
        mut pulse: impl FnMut(Duration) -> Result<()>,
    ) -> Result<(Result<T, Silence>, Notes)> {
        let (start, mut notes) = (Instant::now(), Notes::default());
        // Loading TensorRT does not count towards the limit.
        let mut allowed = limit.max(PATIENCE);
        loop {
            let message = self.messages.recv_timeout(PULSE);
            pulse(start.elapsed())?;
            match message {
                Ok(Message::Reply(reply)) => {
                    let reply = serde_json::from_value(reply);
                    return Ok((Ok(reply.map_err(|it| Error::Internal(it.to_string()))?), notes));
                }
                Ok(Message::Error(cause)) => return Err(Error::Installation(cause)),
                Ok(Message::Stage(stage)) => {
                    if notes.stage == Stage::Start {
                        allowed = start.elapsed().saturating_add(limit);
                    }
                    (notes.stage, notes.logged) = (stage, Vec::new());
                }
                Ok(Message::Logged(error)) => notes.logged.push(error),
                Ok(Message::Guessed(input)) => notes.guessed.push(input),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => match self.child.try_wait() {
                    Ok(Some(status)) => {
                        return Ok((Err(Silence::Ended(status, self.last_words())), notes));
                    }
                    _ => thread::sleep(PULSE),
                },
            }
            if start.elapsed() > allowed {
                return Ok((Err(Silence::TimedOut(limit)), notes));
            }
        }
    }

    fn last_words(&self) -> String {
        let printed = fs::read(&self.printed).unwrap_or_default();
        String::from_utf8_lossy(&printed).trim().lines().last().unwrap_or_default().to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl std::fmt::Display for Silence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ended(status, words) if words.is_empty() => write!(f, "it ended with {status}"),
            Self::Ended(status, words) => write!(f, "it ended with {status}, after \"{words}\""),
            Self::TimedOut(limit) => write!(f, "it had not finished after {limit:?}"),
        }
    }
}
