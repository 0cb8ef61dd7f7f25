//! What passes between JavaScript and a job, and the macro that makes a table of requests.

use crate::base::encoding::Encoded;
use crate::base::error::{Error, Result};
use crate::base::host::{File, Wait};
use std::pin::Pin;

#[derive(Encoded)]
pub enum Reply {
    /// The request's result follows.
    Done,
    Failed(Error),
    /// The job goes on when it is resumed with an [`Answer`].
    Waiting {
        job: usize,
        wait: Wait,
    },
}

#[derive(Encoded)]
pub enum Answer {
    Ready,
    Opened(File),
    Failed(Error),
}

/// Each request is a future of its own, so that an engine compiles only those that are made.
pub type Serving<'a> = Pin<Box<dyn Future<Output = Result<()>> + 'a>>;

/// Makes `serve`, which decodes a request and encodes its result, from lines of
/// `name(argument: Type) -> Result = expression;`. Each also becomes a function of `js/engine/generated.ts`.
macro_rules! requests {
    ($task:ident, $host:ident; $($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {
        pub fn serve<'a>(
            $task: $crate::base::task::Task<'a>,
            mut request: &'a [u8],
            out: &'a mut Vec<u8>,
        ) -> $crate::bindings::protocol::Serving<'a> {
            use $crate::base::encoding::Encoded;

            #[allow(non_camel_case_types)]
            enum Tag { $($name),* }

            let ($host, tag) = ($task.host(), usize::decode(&mut request));
            $(if tag == Tag::$name as usize {
                return Box::pin(async move {
                    $(let $argument = <$type>::decode(&mut request);)*
                    let result: $result = $body;
                    result.encode(out);
                    Ok(())
                });
            })*
            unreachable!()
        }

        /// The name, arguments and result of each request.
        #[cfg(all(test, not(target_arch = "wasm32")))]
        pub fn signatures(
            declarations: &mut $crate::base::typescript::Declarations,
        ) -> Vec<(&'static str, $crate::base::typescript::Fields, $crate::base::typescript::Type)> {
            vec![$((
                stringify!($name),
                vec![$(declarations.field::<$type>(stringify!($argument))),*],
                <$result as $crate::base::encoding::Encoded>::typescript(declarations),
            )),*]
        }
    };
}

pub(crate) use requests;
