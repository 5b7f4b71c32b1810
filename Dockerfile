FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

# The files belong to root and seedgate writes none, so the root file system can be mounted read-only.
FROM node:24-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY profiles profiles
USER 1000:1000
EXPOSE 2721 2722
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve"]
