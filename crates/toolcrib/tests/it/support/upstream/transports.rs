//! Carries the fake's messages over HTTP, or over a child's pipes.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::{Method, Request, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;
use toolcrib_json::Json;

use super::{Era, Server};
use crate::support::{raw, value};

/// `stream` comes from the program `pipe-bridge`.
pub(super) async fn pipes(server: Arc<Server>, stream: TcpStream) {
    let (reader, mut writer) = stream.into_split();
    let mut lines = BufReader::new(reader).lines();
    let Ok(Some(launch)) = lines.next_line().await else { return };
    server.seen.send_modify(|seen| seen.launches.push(value(&launch)));
    let folder = value(&launch)["cwd"].as_str().map(str::to_owned);
    let (outlet, mut outgoing) = mpsc::unbounded_channel();
    server.script.borrow().banner.iter().for_each(|line| outlet.send(line.clone()).unwrap());
    if server.era == Era::Legacy {
        server.announce_to(outlet.clone(), json!({}));
    }
    let reading = async {
        while let Ok(Some(line)) = lines.next_line().await {
            server.receive(raw(line), folder.clone(), outlet.clone());
        }
    };
    let writing = async {
        while let Some(line) = outgoing.recv().await
            && writer.write_all((line + "\n").as_bytes()).await.is_ok()
        {}
    };
    tokio::select! {
        () = reading => {}
        () = writing => {}
    }
}

pub(super) async fn http(server: Arc<Server>, stream: TcpStream, tls: Option<TlsAcceptor>) {
    server.seen.send_modify(|seen| seen.connections += 1);
    let stream = match tls {
        None => Either::Left(stream),
        Some(tls) => match tls.accept(stream).await {
            Ok(stream) => Either::Right(stream),
            Err(_) => return,
        },
    };
    let service = service_fn(|request| respond(server.clone(), request));
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}

async fn respond(server: Arc<Server>, request: Request<Incoming>) -> hyper::Result<Response> {
    let (head, body) = request.into_parts();
    let token = head.headers.get("authorization").map(|it| it.to_str().unwrap().to_owned());
    server.seen.send_modify(|seen| seen.headers.push(head.headers));
    let (outlet, mut outgoing) = mpsc::unbounded_channel();
    let mut streams = true;
    match (head.method, server.era) {
        (Method::GET, _) if head.uri.path() == "/sse" => {
            outlet.send("posts?session=1\nevent: endpoint".to_owned()).unwrap();
            server.announce_to(outlet, json!({}));
        }
        (_, _) if head.uri.path() == "/sse" => {
            return Ok(StatusCode::METHOD_NOT_ALLOWED.into_response());
        }
        (Method::POST, _) if head.uri == "/posts?session=1" => {
            let message = Json::parse(body.collect().await?.to_bytes()).unwrap();
            let (stream, _) = server.listeners.borrow().last().unwrap().clone();
            server.receive(message, token, stream);
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        (Method::GET, Era::Legacy) => server.announce_to(outlet, json!({})),
        (Method::POST, _) => {
            let message = Json::parse(body.collect().await?.to_bytes()).unwrap();
            server.receive(message.clone(), token, outlet);
            if message.get("id").is_none() || message.get("method").is_none() {
                return Ok(StatusCode::ACCEPTED.into_response());
            }
            streams = server.script.borrow().streams
                || message.get("method") == Some(Json::string("subscriptions/listen"));
        }
        _ => return Ok(StatusCode::METHOD_NOT_ALLOWED.into_response()),
    }
    let messages = stream::poll_fn(move |context| outgoing.poll_recv(context));
    let (media, body) = if streams {
        let events = messages.map(|message| Ok::<_, Infallible>(format!("data: {message}\n\n")));
        ("text/event-stream", Body::from_stream(events))
    } else {
        ("application/json", messages.collect::<Vec<_>>().await.pop().unwrap_or_default().into())
    };
    let session = (server.era == Era::Legacy).then_some([("mcp-session-id", "fake-session")]);
    Ok(([("content-type", media)], session, body).into_response())
}
