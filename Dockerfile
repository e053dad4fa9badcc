ARG NODE_IMAGE=node:24-trixie-slim

# Nothing that we depend on is native code, so one build serves every platform.
FROM --platform=$BUILDPLATFORM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
# The image's user owns nothing, and a checkout may be readable only by its owner.
RUN npm run build && npm prune --omit=dev --ignore-scripts && chmod -R a+rX .

FROM ${NODE_IMAGE}
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/assets assets
COPY --from=build /app/manifests manifests
# A number, so that kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["node", "/app/dist/src/cli/main.js"]
CMD ["serve"]
