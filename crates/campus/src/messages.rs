//! The messages of Slurm 26.05's `jobcomp/kafka`, field for field.
//!
//! They are written as text, since Slurm escapes its slashes and no name here needs any other escape.

use std::fmt::{self, Display, Formatter};

use jiff::{Timestamp, tz::Offset};

use crate::{CLUSTER, Job, Outcome, Shape, job::optional};

impl Job<'_> {
    /// None for a job that never ran.
    pub fn start_message(&self) -> Option<String> {
        self.ran().then(|| Message { job: self, is_end: false }.to_string())
    }

    /// None for a job that is still running.
    pub fn end_message(&self) -> Option<String> {
        (self.outcome != Outcome::Running).then(|| Message { job: self, is_end: true }.to_string())
    }
}

struct Message<'a> {
    job: &'a Job<'a>,
    is_end: bool,
}

impl Display for Message<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { job, is_end } = *self;
        let (id, sluid, user, user_id) = (job.id, sluid(job), job.user(), job.user_id());
        let (account, school, group_id) = (&job.account.name, job.account.school, job.account.id);
        let Shape { partition, qos, cpus, nodes, .. } = job.shape;
        let (submit, start, elapsed) = (utc(job.submit), utc(job.start), job.elapsed_seconds());

        write!(f, r#"{{"jobid":{id},"sluid":"{sluid}","original_sluid":"{sluid}","container":null,"#)?;
        write!(f, r#""username":"{user}","user_id":{user_id},"groupname":"{account}","group_id":{group_id},"#)?;
        write!(f, r#""@start":"{start}","#)?;
        if is_end {
            write!(f, r#""@end":"{}","elapsed":{elapsed},"#, utc(job.end))?;
        }
        write!(f, r#""partition":"{partition}","alloc_node":"login1","#)?;
        if job.ran() {
            write!(f, r#""nodes":"{}","total_cpus":{cpus},"total_nodes":{nodes},"#, job.node_list())?;
        } else {
            f.write_str(r#""nodes":null,"total_cpus":0,"total_nodes":0,"#)?;
        }
        if is_end {
            let state = if job.outcome == Outcome::Requeued { "PENDING" } else { job.state() };
            let (code, hours) = (u8::from(job.outcome == Outcome::Failed), (elapsed * cpus) as f32 / 3_600.0);
            write!(f, r#""derived_ec":"0:0","exit_code":"{code}:0","state":"{state}","failed_node":null,"#)?;
            write!(f, r#""cpu_hours":{:?},"#, f64::from(hours))?;
        } else {
            f.write_str(r#""state":null,"#)?;
        }
        if let Some((array, task)) = job.task {
            write!(f, r#""array_job_id":{array},"array_task_id":{task},"#)?;
        }
        if is_end {
            f.write_str(r#""pack_job_id":0,"pack_job_offset":0,"#)?;
        }
        write!(
            f,
            r#""het_job_id":0,"het_job_offset":0,"priority":10000,"@submit":"{submit}","@eligible":"{submit}","#
        )?;
        if job.ran() {
            write!(f, r#""@queue_wait":{},"#, job.start.as_second() - job.submit.as_second())?;
        }
        write!(f, r#""work_dir":"\/home\/{user}","std_in":"\/dev\/null","std_out":"\/home\/{user}\/slurm-{id}.out","#)?;
        write!(f, r#""cluster":"{CLUSTER}","qos":"{qos}","ntasks":{cpus},"ntasks_per_node":0,"ntasks_per_tres":0,"#)?;
        write!(f, r#""cpus_per_task":1,"time_limit":{},"job_name":"made-up","#, job.limit_seconds)?;
        write_tres(f, "req", &job.shape, "")?;
        if job.ran() {
            write_tres(f, "alloc", &job.shape, "3=18446744073709551614,")?;
        }
        write!(f, r#""account":"{account}","parent_accounts":"\/root\/{school}\/{account}\/{account}"}}"#)
    }
}

fn write_tres(f: &mut Formatter, which: &str, shape: &Shape, energy: &str) -> fmt::Result {
    let (Shape { cpus, nodes, memory_gib, gpus, .. }, memory_mib) = (*shape, shape.memory_gib * 1_024);
    let billing = Some(shape.billing()).filter(|billing| *billing > 0);
    write!(
        f,
        r#""tres_{which}_raw":"1={cpus},2={memory_mib},{energy}4={nodes}{}{}","#,
        optional(billing, |f, billing| write!(f, ",5={billing}")),
        optional(gpus, |f, (model, count)| write!(f, ",1001={count},{}={count}", tres_id(model))),
    )?;
    write!(
        f,
        r#""tres_{which}":"cpu={cpus},mem={memory_gib}G,node={nodes}{}{}","#,
        optional(billing, |f, billing| write!(f, ",billing={billing}")),
        optional(gpus, |f, (model, count)| write!(f, r",gres\/gpu={count},gres\/gpu:{model}={count}")),
    )
}

fn tres_id(model: &str) -> u32 {
    match model {
        "v100" => 1002,
        "a30" => 1003,
        "a100" => 1004,
        _ => 1005,
    }
}

fn utc(time: Timestamp) -> impl Display {
    Offset::UTC.to_datetime(time)
}

/// An `s` and 64 bits in Crockford's base 32.
fn sluid(job: &Job) -> String {
    let bits = (job.submit.as_millisecond() as u64) << 22 | (job.id % 4_096) << 10;
    let digit = |place: u32| b"0123456789ABCDEFGHJKMNPQRSTVWXYZ"[(bits >> (5 * place)) as usize % 32];
    [b's'].into_iter().chain((0..13).rev().map(digit)).map(char::from).collect()
}
