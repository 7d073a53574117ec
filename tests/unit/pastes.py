"""Text in the form that `kubectl describe pod` prints, and what befalls it on the way to a ticket."""

import html
import json
import re
import textwrap

from tests.objects import IMAGE, NOT_FOUND

START = "Mon, 01 Jun 2026 11:00:00 +0000"


def at(minute, second=0):
    return f"Mon, 01 Jun 2026 13:{minute:02}:{second:02} +0200"


def waiting(reason):
    return f"Waiting\n  Reason:       {reason}"


def running(since=START):
    return f"Running\n  Started:      {since}"


def ended(code, reason="Error", began=START, end=START):
    times = f"  Started:      {began}\n  Finished:     {end}"
    return f"Terminated\n  Reason:       {reason}\n  Exit Code:    {code}\n{times}"


def container(state=None, name="main", last=None, restarts=0, ready=False, more=""):
    lines = [f"Image:          {IMAGE}", "Port:           <none>", *more.splitlines()]
    if state:
        lines = ["Container ID:", *lines, f"State:          {state}"]
        lines += [f"Last State:     {last}"] * bool(last)
        lines += [f"Ready:          {ready}", f"Restart Count:  {restarts}"]
    lines += ["Environment:    <none>", "Mounts:", "  /etc/app from settings (ro)"]
    return f"  {name}:\n" + textwrap.indent("\n".join(lines), "    ")


def events(*rows):
    """Each row is "Type|Reason|Age|From|Message"."""
    table = [
        row.split("|") for row in ("Type|Reason|Age|From|Message", "----|------|----|----|-------", *rows)
    ]
    widths = [max(len(row[column]) for row in table) + 2 for column in range(4)]
    lines = ("  " + "".join(map(str.ljust, row, [*widths, 0])) for row in table)
    return "Events:\n" + "\n".join(lines) + "\n" if rows else "Events:  <none>\n"


def described(main, *rows, name="work", status="Pending", init=None, ready=False, head=""):
    is_bound = "State:" in main
    node = f"n1/192.0.2.1\nStart Time:   {START}" if is_bound else "<none>"
    conditions = {"Initialized": not init or status == "Running", "Ready": ready} if is_bound else {}
    return "\n".join(
        [
            f"Name:         {name}\nNamespace:    team\nPriority:     0\nNode:         {node}",
            f"Labels:       app=work\nAnnotations:  <none>\nStatus:       {status}\n{head}IP:",
            *([f"Init Containers:\n{init}"] if init else []),
            f"Containers:\n{main}\nConditions:\n  Type           Status",
            *(f"  {type:14} {value} " for type, value in (conditions | {"PodScheduled": is_bound}).items()),
            "Volumes:\n  settings:\n    Type:      ConfigMap (a volume populated by a ConfigMap)",
            "    Name:      settings\n    Optional:  false",
            "QoS Class:       BestEffort\nNode-Selectors:  <none>\nTolerations:     <none>",
            events(*rows),
        ]
    )


SCHEDULED = "Normal|Scheduled|20m|default-scheduler|Successfully assigned team/work to n1"
RAN = (
    f'Normal|Pulled|4m (x8 over 20m)|kubelet|Container image "{IMAGE}" already present on machine',
    "Normal|Started|4m (x8 over 20m)|kubelet|Started container main",
)
BACKS_OFF = (
    "Warning|BackOff|9s (x90 over 19m)|kubelet|Back-off restarting failed container main in pod work_team(1)"
)
LOOPING = {"state": waiting("CrashLoopBackOff"), "restarts": 7}
CREATING = container(waiting("ContainerCreating"))


def refused(message):
    return described(container(), f"Warning|FailedScheduling|40s (x5 over 20m)|default-scheduler|{message}")


# Each is 20 minutes old.
STUCK = {
    "ImageNotFound": described(
        container(waiting("ImagePullBackOff")),
        SCHEDULED,
        f'Warning|Failed|18m (x4 over 20m)|kubelet|Failed to pull image "{IMAGE}": {NOT_FOUND}',
        "Warning|Failed|18m (x4 over 20m)|kubelet|Error: ErrImagePull",
        f'Normal|BackOff|3s (x80 over 19m)|kubelet|Back-off pulling image "{IMAGE}"',
    ),
    "MissingSecret": described(
        container(waiting("CreateContainerConfigError")),
        SCHEDULED,
        'Warning|Failed|5s (x90 over 20m)|kubelet|Error: secret "login" not found',
    ),
    "MissingConfigMap": described(
        CREATING,
        SCHEDULED,
        "Warning|FailedMount|70s (x17 over 20m)|kubelet|"
        'MountVolume.SetUp failed for volume "settings" : configmap "settings" not found',
    ),
    "SandboxFailed": described(
        CREATING,
        SCHEDULED,
        "Warning|FailedCreatePodSandBox|9s (x88 over 20m)|kubelet, n1|Failed to create pod sandbox: "
        "rpc error: code = Unknown desc = failed to create containerd task: no cgroup mountpoint",
    ),
    "CrashLoop": described(
        container(last=ended(1, began=at(16), end=at(16, 2)), **LOOPING),
        SCHEDULED,
        *RAN,
        BACKS_OFF,
        status="Running",
    ),
    "UntoleratedTaint": refused(
        "0/3 nodes are available: 3 node(s) had untolerated taint {dedicated: db}. "
        "preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling."
    ),
}


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


MISHAPS = {
    "none": str,
    "line ends of Windows": lambda text: text.replace("\n", "\r\n"),
    "a fence and a question": lambda text: f"It won't start:\n\n```console\n{text}```\n\nAny ideas?\n",
    "a question in lower case": lambda text: f"output: see below\n{text}",
    "a prompt": lambda text: f"[me@box ~]$ kubectl describe po work -n team\n{text}[me@box ~]$ \n",
    "a prompt of PowerShell": lambda text: f"PS C:\\Users\\me> kubectl.exe describe pod work\n{text}",
    "a table before it": lambda text: (
        f"NAME   READY   STATUS    RESTARTS   AGE\nwork   0/1     Pending   0   20m\n{text}"
    ),
    "a heading before it": lambda text: f"# kubectl describe pod work\n---\n{text}",
    "its manifest before it": lambda text: f"apiVersion: v1\nkind: Pod\nmetadata:\n  name: work\n\n{text}",
    "a log after it": lambda text: f"{text}$ kubectl logs work\nError from server (BadRequest): not yet\n",
    "the marks of Jira": lambda text: f"{{noformat}}\n{text}{{noformat}}",
    "quoted in a mail": each_line("> {}".format),
    "indented": each_line("    {}".format),
    "no indentation": each_line(str.strip),
    "runs of spaces lost": each_line(lambda line: " ".join(line.split())),
    "tabs": lambda text: re.sub(" {2,}", "\t", text),
    "spaces that do not break": lambda text: text.replace("  ", " \u00a0"),
    "HTML entities": lambda text: html.escape(text),
    "curly quotes": lambda text: re.sub('"([^"]*)"', "\u201c\\1\u201d", text),
    "double spacing": each_line("{}\n".format),
    "times of a CI log": each_line("2026-06-01T11:20:00.1234567Z {}".format),
    "colours": each_line("\x1b[32m{}\x1b[0m".format),
    "the frame of k9s": each_line(lambda line: f"\u2502 {line:250} \u2502"),
    "wrapped at words": each_line(lambda line: textwrap.fill(line, 100, break_on_hyphens=False)),
    "one line": lambda text: " ".join(text.split()),
    "the events on one line": lambda text: text[text.index("Events:") :].replace("\n", " "),
    "a JSON string": json.dumps,
    "a logger's prefix": each_line("    logger.go:42: 11:20:00 | install | {}".format),
    "numbered lines": lambda text: "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.splitlines())),
    "a comment": each_line("# {}".format),
    "line breaks of HTML": each_line("{}<br>".format),
    "in bold": lambda text: re.sub(r"(Warning.*|Events:|State:.*)", r"**\1**", text),
    "a table of Markdown": lambda text: each_line(lambda line: re.sub(" {2,}|$", " | ", line))(
        text[text.index("Events:") :]
    ),
    "a gang": lambda text: text.replace(
        "Events:", "WorkloadRef:\n  Name:      gang\n  PodGroup:  a\nEvents:"
    ),
    "the events first": lambda text: "\nAll of it:\n".join(re.split("(?=Events:)", text)[::-1]).replace(
        "Events:", "$ kubectl -n team describe pod work\nEvents:"
    ),
    "a node after it": lambda text: (
        f"{text}$ kubectl describe node n1\n...\n{events('Warning|ImageGCFailed|2m|kubelet|No space')}"
    ),
    "only the events": lambda text: text[text.index("Events:") :],
    "only their rows": lambda text: text[text.index("-------\n") + 8 :],
    "no head": lambda text: text[text.index("Containers:") :],
    "a snipped middle": lambda text: re.sub(r"(?s)Containers:.*(?=Events:)", "[...]\n", text),
}
