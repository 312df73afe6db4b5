//! Batch scripts, each shown as the flags that it comes to.

use hourbook_slurm::sbatch::{BadRequest, Flags, read_script};

fn flags(line: &str) -> Result<Flags, BadRequest> {
    read_script(&format!("#!/bin/sh\n#SBATCH {line}\n")).map(|script| script.flags)
}

#[track_caller]
fn check(line: &str, expected: &str) {
    let job = flags(line).unwrap().request().unwrap();
    assert_eq!(job.flags(), expected);
    assert_eq!(flags(expected).unwrap().request(), Ok(job));
}

#[track_caller]
fn refused(line: &str, words: &str) {
    let error = flags(line).and_then(|flags| flags.request()).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn times() {
    check("-t 90", "-t 01:30:00");
    check("-t 1:01", "-t 00:02:00");
    check("-t 72:00:00", "-t 3-00:00:00");
    check("-t 1-2", "-t 1-02:00:00");
    check("-t 1-2:3", "-t 1-02:03:00");
    check("--time=1-2:3:4", "-t 1-02:04:00");
    check("-t UNLIMITED", "-t 0");
    for wrong in ["1h", "1:2:3:4", "-", "1-:", "1.5", "2000-0", "18446744073709551615-0"] {
        refused(&format!("-t {wrong}"), "line 2: --time");
    }
}

#[test]
fn counts_gpus_and_memory() {
    check("-N2-4 -n 1k -c4", "-N 2-4 -n 1024 -c 4");
    check("--nodes 1-15:4 --tasks-per-node=2", "-N 1-13 --ntasks-per-node=2");
    check("--gres=tmp:10G,gpu", "--gpus-per-node=1 --gres=tmp:10737418240");
    check("--gres=gpu:2080ti", "--gpus-per-node=2080ti:1");
    check("--gres=gpu:V100:2 -G 4", "-G v100:4 --gpus-per-node=v100:2");
    check("--gres=gpu:0 --mem 16gb", "--mem=16G");
    check("--mem-per-cpu=1025K", "--mem-per-cpu=2M");
    refused("-N 4-2", "a rising range");
    refused("-n 0", "from 1 to 10^8");
    refused("--mem=1.5G", "a whole number");
    refused("--mem=99999999999999999T", "up to 1024T");
    refused("--gres=gpu:a:1,gpu:b:1", "of one type");
    refused("-G a:1 --gpus-per-node=b:1", "ask for one type");
    refused("--gres=gpu:1 --gpus-per-node=1", "give one of them");
    refused("--mem=1G --mem-per-cpu=1G", "do not go together");
}

#[test]
fn threads_and_other_resources() {
    check("--hint=nomultithread --mincpus 4", "--mincpus=4 --threads-per-core=1");
    check("--hint=multithread", "--hint=multithread");
    check("--hint=nomultithread --ntasks-per-core=2", "--ntasks-per-core=2");
    check("--gres=nvme:fast:100,fpga -L Ansys@db:4,matlab", "--gres=fpga:1,nvme:fast:100 -L ansys@db:4,matlab:1");
    check(
        "--tres-per-task=cpu=4,gres/gpu:a100=1,gres/nvme:9,license/x=2",
        "-c 4 --gpus-per-task=a100:1 --tres-per-task=gres/nvme:9,license/x:2",
    );
    refused("--hint=fast", "nomultithread, multithread");
    refused("--gres=nvme:-1", "gpu:a100:2,nvme:100");
    refused("--gres=nvme:9999999P", "gpu:a100:2,nvme:100");
    refused("-L a:b:1", "a list of licences");
    refused("--tres-per-task=mem=1", "cpu=4,gres/gpu=1");
    refused("-c 2 --tres-per-task=cpu=3", "give one of them");
}

#[test]
fn an_option_that_a_quote_does_not_follow_is_named() {
    let warnings = |line: &str| read_script(&format!("#!/bin/sh\n#SBATCH {line}\n")).unwrap().warnings.concat();
    for (line, name) in [
        ("-HO", "--overcommit"),
        ("--spread-job", "--spread-job"),
        ("-m plane=2", "--distribution"),
        ("--time-min=5", "--time-min"),
        ("--ntasks-per-gpu=2", "--ntasks-per-gpu"),
        ("-L 'a|b'", "--licenses"),
    ] {
        assert!(warnings(line).contains(name), "{line}");
    }
    assert_eq!(warnings("-m block:cyclic --hint=nomultithread --mincpus=2 -H"), "");
}

#[test]
fn words_are_read_as_sbatch_reads_them() {
    check("-J '-p x # y' --part=gpu -HA Lab # -n 4", "-A lab -p gpu");
    check("-n 1 --comment -N -n 2 --exclusive -C \"a|b\"", "-n 2 -C 'a|b' --exclusive");
    check("--exclusive=user --site-option value -p\n#SBATCH a,b", "-p a,b");
    refused("-J my job", "\"job\" is no option");
    refused("--ntask=4", "write it in full");
    refused("-J 'open", "never closed");
    refused("-n", "has no value");
    refused("hetjob", "quote each part");
    refused(&"-H ".repeat(10_001), "over 10,000 words");
    refused("\0", "NUL");
}

#[test]
fn directives_end_at_the_first_command() {
    let text = "#!/bin/sh\n\n # note\n#SBATCH -n 2 -a 1-9\n##SBATCH -n 3\n #SBATCH -n 4\nsrun x\n#SBATCH -n 5";
    let script = read_script(text).unwrap();
    assert_eq!(script.flags.request().unwrap().flags(), "-n 2");
    assert_eq!(script.warnings.iter().map(|warning| &warning[..6]).collect::<Vec<_>>(), ["line 6", "line 8", "line 4"]);
    let from_windows = read_script(&text.replace('\n', "\r\n")).unwrap();
    assert_eq!((from_windows.flags, from_windows.warnings.len()), (script.flags, 4));
}

#[test]
fn flags_outrank_the_script_and_its_rivals() {
    let merged = flags("-n 8 --mem-per-cpu=2G").unwrap().over(flags("-A lab -n 2 --mem=1G").unwrap());
    assert_eq!(merged.request().unwrap().flags(), "-A lab -n 8 --mem-per-cpu=2G");
}

#[test]
fn days_alone_are_a_time_limit() {
    check("-t 5-", "-t 5-00:00:00");
}

#[test]
fn another_schedulers_lines_are_named_unless_sbatch_is_told_to_ignore_them() {
    for mark in ["#PBS", "#BSUB"] {
        let warnings = |first| {
            read_script(&format!("#!/bin/sh\n#SBATCH {first}\ntrue\n{mark} -n 8\n{mark} -q a")).unwrap().warnings
        };
        assert!(matches!(&warnings("-t 40")[..], [only] if only.starts_with(&format!("line 4: sbatch obeys {mark}"))));
        assert!(warnings("--ignore-pbs").is_empty());
    }
}
