// An OpenID provider for tests, on the loopback interface. It takes any login with any password.
//
//   node provider.mjs PORTAL_URL [PORT]
//
// It prints its issuer once it listens. Its one client is `hourbook`, with the secret `only-for-tests`.
// The login `ines` has the claims preferred_username=ines and email=ines@uni.example, which it gives through userinfo.
// Its `sub` is `id-ines`. The login `eve/ines` is the account `id-eve`, whose holder has changed their name to ines.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

const [portal, port = "0"] = process.argv.slice(2);
if (!portal) {
  console.error("usage: node provider.mjs PORTAL_URL [PORT]");
  process.exit(2);
}

const server = createServer().listen(Number(port), "127.0.0.1");
await once(server, "listening");
// To a browser, localhost is another site than 127.0.0.1, so the portal's cookies are tried as they are in real use.
const issuer = `http://localhost:${server.address().port}`;

const names = new Map();
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer, {
  clients: [{ client_id: "hourbook", client_secret: "only-for-tests", redirect_uris: [`${portal}/sign-in/return`] }],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  claims: { profile: ["preferred_username"], email: ["email", "email_verified"] },
  // The package's own pages load fonts from the internet.
  features: { devInteractions: { enabled: false } },
  renderError: (context, error) => (context.body = error),
  ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
  findAccount: (_, accountId) => {
    const name = names.get(accountId);
    const claims = { sub: accountId, preferred_username: name, email: `${name}@uni.example`, email_verified: true };
    return { accountId, claims: () => claims };
  },
});

const FORM = `<!doctype html><html lang="en"><title>Test provider</title><link rel="icon" href="data:,">
<form method="post">
  <label>Login <input name="login"></label> <label>Password <input name="password" type="password"></label>
  <button>Sign in</button> <button name="cancel" value="true">Cancel</button>
</form>`;

async function interact(request, response) {
  if (request.method !== "POST") {
    return response.setHeader("content-type", "text/html").end(FORM);
  }
  const typed = new URLSearchParams(await text(request));
  if (typed.has("cancel")) {
    return provider.interactionFinished(request, response, { error: "access_denied" });
  }
  const { params } = await provider.interactionDetails(request, response);
  const [holder, name = holder] = typed.get("login").split("/");
  const accountId = `id-${holder}`;
  names.set(accountId, name);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const protocol = provider.callback();
server.on("request", (request, response) =>
  request.url.startsWith("/interaction/")
    ? interact(request, response).catch((error) => response.writeHead(400).end(String(error)))
    : protocol(request, response),
);
console.log(`issuer ${issuer}`);
